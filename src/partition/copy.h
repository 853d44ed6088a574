/* partition/copy.h: builds new physical partitions from live ones by replaying their change logs.
 * Items keep their numbers and LSNs and the history comes along, so tokens stay good; the index is
 * made afresh under each target's rules. Nobody else uses a target meanwhile, and nothing is
 * synced: the commit that adopts the targets does that. */
#pragma once
#include "partition/partition.h"

/* Before a source's first step. Its log must not be trimmed from here to the end of the copy. */
void copy_begin(Partition *source);

/* Copies a bounded run of the commits after *copied_lsn, each to the target whose bounds hold it,
 * and moves *copied_lsn on. *caught_up tells whether that was all there was. */
MUST_USE bool copy_step(Partition *source, uint64_t *copied_lsn, Partition *const *targets,
                        size_t target_count, bool *caught_up, Error *error);

/* With the sources held and wholly copied: makes the target continue above all of them. */
MUST_USE bool copy_finish(Partition *const *sources, size_t source_count, Partition *target,
                          Error *error);

/* Writes out what the target has gathered in memory, as partition_maintain would. */
MUST_USE bool copy_maintain(Partition *target, Error *error);
