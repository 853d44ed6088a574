/* engine/cluster/spread.h: shares things out evenly among places, moving as few as it can. */
#pragma once
#include "base/arena.h"

#define PLACE_NONE SIZE_MAX

typedef struct {
    size_t group; /* A group's things are adjacent. */
    size_t place; /* Below the count of places, or PLACE_NONE. */
} Spreadable;

/* Places every thing, so that no place has two more of a group than another has, and then so that
 * the places' totals are level. It is deterministic, so nodes that work it out alone agree. */
void spread(Spreadable *things, size_t count, size_t place_count, Arena *arena);
