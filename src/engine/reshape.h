/* engine/reshape.h: splits and merges on demand. Reads and writes go on meanwhile. */
#pragma once
#include "engine/catalog.h"

enum { RANGE_CHOSEN_FOR_ME = -1 };

/* Each returns when it is done, with {"kind", "cause", "at", "from": [id], "to": [id], "heldMs"}.
 * By default it splits the largest range, or merges the smallest pair of neighbours. A range that
 * is named merges with the smaller of its neighbours. */
MUST_USE bool reshape_split(Engine *engine, const Link *container, int64_t range_id, Arena *arena,
                            Json *event, Error *error);
MUST_USE bool reshape_merge(Engine *engine, const Link *container, int64_t range_id, Arena *arena,
                            Json *event, Error *error);
