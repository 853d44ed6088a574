/* store/postgres/registry.h: what the first replica set holds for the whole cluster: the catalog,
 * the roster of nodes, and a counter. */
#pragma once
#include "store/postgres/replica_set.h"

typedef struct {
    Slice key, value;
} RegistryRow;

typedef struct {
    uint64_t version;       /* Rises by one with each commit. */
    LIST(RegistryRow) rows; /* In key order. */
} RegistryState;

/* The catalog in one piece. If its version is not above `known_version`, the rows are left out. */
MUST_USE bool registry_read(ReplicaSet *first, uint64_t known_version, Arena *arena,
                            RegistryState *state, Error *error);
/* Puts and deletes. A 449 unless the catalog is at `version`; afterwards it is at the next. */
MUST_USE bool registry_commit(ReplicaSet *first, uint64_t version, const StoreBatch *batch,
                              Error *error);

/* `count` numbers from *start on, all above `floor` and above any given out before. */
MUST_USE bool registry_take_numbers(ReplicaSet *first, uint64_t floor, uint64_t count,
                                    uint64_t *start, Error *error);

typedef struct {
    uint64_t id; /* Above 0, below 2^53, and never used twice. */
    uint64_t beats;
    Slice card; /* What it says of itself. */
} RosterEntry;

/* Read at one moment. */
typedef struct {
    uint64_t catalog_version;
    LIST(RosterEntry) entries; /* By id. */
} Roster;

MUST_USE bool roster_join(ReplicaSet *first, Slice card, uint64_t *id, Error *error);
/* Counts a beat of the member `id`, if it still is one, and reads the roster. It commits either
 * way, which proves that the answer is not a deposed primary's. It never queues behind other calls
 * for a connection. */
MUST_USE bool roster_beat(ReplicaSet *first, uint64_t id, Arena *arena, Roster *roster,
                          Error *error);
/* Unless it has beaten since it had `beats`. With UINT64_MAX, regardless. */
MUST_USE bool roster_remove(ReplicaSet *first, uint64_t id, uint64_t beats, Error *error);
