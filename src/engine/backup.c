#include "engine/backup.h"

#include "base/bytes.h"
#include "base/random.h"
#include "engine/catalog/rows.h"

typedef struct Backup Backup;

static Backup *find(Engine *engine, int64_t id) {
    for (size_t i = 0; i < BACKUPS_MAX; i++)
        if (engine->backups.slots[i].id == id)
            return &engine->backups.slots[i];
    return NULL;
}

static void release(Engine *engine, Backup *backup) {
    if (backup && backup->snapshot) {
        store_snapshot_close(engine->options.store, backup->snapshot);
        *backup = (Backup){0};
    }
}

bool backup_begin(Engine *engine, int64_t *id, Error *error) {
    /* Random, so that a client never carries on with another's snapshot after a restart. */
    *id = 1 + (int64_t)random_below(random_local(), INT64_MAX);
    pthread_mutex_lock(&engine->backups.lock);
    Backup *backup = find(engine, 0);
    if (backup)
        *backup = (Backup){*id, clock_steady_us(engine->options.clock),
                           store_snapshot_open(engine->options.store)};
    pthread_mutex_unlock(&engine->backups.lock);
    return backup || error_status(error, STATUS_CONFLICT,
                                  "%d backups are in progress. One that was abandoned ends after "
                                  "%d seconds.",
                                  BACKUPS_MAX, BACKUP_IDLE_S);
}

static bool read_rows(Engine *engine, Backup *backup, Slice from, Buffer *rows, Error *error) {
    backup->used_us = clock_steady_us(engine->options.clock);
    StoreSpan rest = {from, SLICE("\xFF")};
    if (slice_compare(rest.start, rest.end) >= 0)
        return true;
    StoreScan *scan = store_scan_open(engine->options.store, backup->snapshot, rest, STORE_FORWARD);
    Arena scratch = {0};
    for (Slice key, value; rows->size < BACKUP_PAGE_SIZE && store_scan_next(scan, &key, &value);) {
        put_sized(rows, key);
        put_sized(rows, slice_starts_with(key, NODE_ROWS) ? catalog_row_portable(&scratch, value)
                                                          : value);
    }
    arena_free(&scratch);
    return store_scan_close(scan, error);
}

bool backup_read(Engine *engine, int64_t id, Slice from, Arena *arena, Slice *rows, Error *error) {
    Buffer page = buffer_in(arena);
    pthread_mutex_lock(&engine->backups.lock);
    Backup *backup = find(engine, id);
    bool ok = backup && backup->snapshot
                  ? read_rows(engine, backup, from, &page, error)
                  : error_status(error, STATUS_NOT_FOUND,
                                 "This backup has ended: the server restarted, or it was left "
                                 "idle for %d seconds.",
                                 BACKUP_IDLE_S);
    pthread_mutex_unlock(&engine->backups.lock);
    *rows = buffer_slice(&page);
    return ok;
}

void backup_end(Engine *engine, int64_t id) {
    pthread_mutex_lock(&engine->backups.lock);
    release(engine, find(engine, id));
    pthread_mutex_unlock(&engine->backups.lock);
}

void backups_expire(Engine *engine, bool all) {
    int64_t idle_us = clock_steady_us(engine->options.clock) - (int64_t)BACKUP_IDLE_S * US_PER_S;
    pthread_mutex_lock(&engine->backups.lock);
    for (size_t i = 0; i < BACKUPS_MAX; i++)
        if (all || engine->backups.slots[i].used_us < idle_us)
            release(engine, &engine->backups.slots[i]);
    pthread_mutex_unlock(&engine->backups.lock);
}
