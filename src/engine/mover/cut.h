/* engine/mover/cut.h: where to split a range. */
#pragma once
#include "engine/container.h"

/* The boundary between logical partitions that comes nearest to halving the range's bytes. Absent
 * if all that it holds lies at one point of the hash space. */
MUST_USE bool cut_at_median(const Container *container, const Range *range, Arena *arena,
                            Slice *cut, Error *error);

/* The share of the hash space that there is to cut, from 0 to 1. */
double cut_width(const Container *container, const Range *range);
