/* engine/mover/move.h: replaces neighbouring ranges by new ones, while they are read and written.
 * A split, a merge, a reindex and a move to another replica set are all this:
 *
 *   1. Replay the sources' change logs into fresh partitions, until they are nearly caught up.
 *   2. Hold the sources' writers, and replay the rest.
 *   3. Switch the catalog in one synced commit, and send the writers on to the new ranges.
 *
 * Before that commit the targets are orphans, and after it the sources are. Orphans are erased, at
 * the latest by the next start, so a crash needs no other recovery. */
#pragma once
#include "engine/container/life.h"

typedef struct {
    size_t first, count; /* The sources, by their places in the container's ranges. */
    Slice cut;           /* The boundary between two targets; absent if there is to be one. */
    const char *cause;   /* For the history. */
} Move;

/* Waits until no other move is running in the container, and gives it as it is then. NULL on
 * failure. */
MUST_USE const Container *moves_begin(const Container *opened, Error *error);
void moves_end(const Container *container);

/* Gives the event that reshape.h describes. */
MUST_USE bool move_run(const Container *container, const Move *move, Arena *arena, Json *event,
                       Error *error);
