/* engine/backup.h: one frozen state of the whole store, read a page at a time. It is a state that a
 * crash could have left, so an engine opens on a copy of it as it would after one. */
#pragma once
#include <pthread.h>

#include "engine/engine.h"

enum { BACKUPS_MAX = 4, BACKUP_IDLE_S = 60, BACKUP_PAGE_SIZE = MB };

/* A 409 if BACKUPS_MAX are in progress. */
MUST_USE bool backup_begin(Engine *engine, int64_t *id, Error *error);
/* The rows from the key `from` on, each as a sized key and a sized value (base/bytes.h). No rows
 * means the end. A backup that has ended, or was left idle, is a 404. */
MUST_USE bool backup_read(Engine *engine, int64_t id, Slice from, Arena *arena, Slice *rows,
                          Error *error);
void backup_end(Engine *engine, int64_t id);

/* For the engine itself. A zeroed one is ready. */
typedef struct {
    pthread_mutex_t lock;
    struct Backup {
        int64_t id, used_us;
        StoreSnapshot *snapshot; /* NULL in a free slot. */
    } slots[BACKUPS_MAX];
} Backups;

/* Ends the idle ones, whose snapshots keep space from being reclaimed; or all of them. */
void backups_expire(Engine *engine, bool all);
