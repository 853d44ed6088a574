/* partition/partition.h: one physical partition. Its items, index, change log and sizes lie under
 * one key prefix and commit together. Any thread may call it. */
#pragma once
#include "base/clock.h"
#include "partition/index/terms.h"
#include "partition/view.h"

typedef struct Partition Partition;

/* All of these are borrowed for the partition's life. */
typedef struct {
    Store *store;
    const Clock *clock;
    uint64_t storage_id; /* Names its prefix. One that was never written is an empty partition. */
    EpkRange bounds;
    const PartitionRules *rules;
} PartitionOptions;

/* Reads nothing until it is first used. */
MUST_USE Partition *partition_open(const PartitionOptions *options);
/* Its views must have been closed. Accepts NULL. */
void partition_close(Partition *partition);

/* Shows every acknowledged commit, and never waits for one in progress. NULL on failure. */
MUST_USE View *partition_view(Partition *partition, Error *error);

/* A view of a partition that is open elsewhere, through a store that never changes, which it takes
 * over. Without the index it cannot be searched, but opens with one read. NULL on failure. */
MUST_USE View *partition_view_detached(const PartitionOptions *options, bool with_index,
                                       Error *error);

/* The state of the view that partition_view would give. */
MUST_USE bool partition_state(Partition *partition, PartitionState *state, Error *error);

typedef enum { CHANGE_CREATE, CHANGE_REPLACE, CHANGE_DELETE, CHANGE_EXPIRE } ChangeKind;

typedef struct {
    ChangeKind kind;
    const Item *before; /* The stored version, or NULL in a create. */
    Item *after;        /* NULL in a delete. The commit fills in its LSN. */
    Slice index_edits;  /* From index_change, under this partition's rules. */
} Change;

/* One transaction: changes to distinct items of one logical partition. The caller keeps others from
 * writing those items between its reading `before` and the end of the commit. */
typedef struct {
    const Change *changes;
    size_t count;
    uint64_t logical_limit; /* In bytes; growing past it is refused with 403/1014. */
    /* Results. */
    bool refused;
    Error *error; /* The caller's, filled if it is refused. */
    uint64_t lsn;
    Size logical_size;
} Commit;

/* Always false: the 403/1014 for a write of `item` that would pass `limit`. */
bool partition_refuse_growth(Arena *arena, const Item *item, uint64_t limit, Error *error);

/* Returns once each commit is durable or refused. Commits that arrive together share one sync. A
 * partition that the mover has retired refuses with 410/1002. */
void partition_commit(Partition *partition, Commit *commits, size_t count);

/* Waits for the commits ahead of it, and makes later ones wait for the release. Reads go on. */
void partition_hold(Partition *partition);
void partition_release(Partition *partition, bool retire);

/* Does one bounded step of background work, and sets *worked if there was any to do. */
MUST_USE bool partition_maintain(Partition *partition, bool *worked, Error *error);

/* If this row of a store is a partition's state, the highest item number in its past; else 0. */
uint64_t partition_row_number_max(Slice key, Slice value);

/* The storage ids that have any rows, in order. */
MUST_USE bool partitions_stored(Store *store, Arena *arena, NumberList *storage_ids, Error *error);
/* Removes every row of a partition that is not open. A crash may undo this. */
MUST_USE bool partition_erase(Store *store, uint64_t storage_id, Error *error);
