/* engine/state.h: the inside of an Engine, for the files of this layer.
 * Locks are taken in this order: a container's reshaping, its item locks, the catalog's changing,
 * a partition's hold, the catalog's reading. */
#pragma once
#include "engine/background/worker.h"
#include "engine/backup.h"
#include "engine/catalog/tree.h"

typedef struct Cluster Cluster;
typedef struct LiveRange LiveRange;

struct Engine {
    EngineOptions options;
    Cluster *cluster; /* NULL on one machine. */
    Tree tree;
    Backups backups;
    atomic_uint_fast64_t next_storage_id;
    /* Ranges that nothing refers to any more. Closing one may be slow, so upkeep does it. */
    _Atomic(LiveRange *) released;
    atomic_bool interrupted;
    Worker *upkeep, *mover;             /* NULL under manual maintenance. */
    int64_t store_due_us;               /* When upkeep next lets the store tidy up. */
    atomic_int_fast64_t quiet_until_us; /* Background failures are not logged before then. */
};

uint64_t engine_new_storage_id(Engine *engine);
/* For background work. Its failure will be met again, so it is logged only now and then. */
void engine_complain(Engine *engine, Slice what, const Error *error);
