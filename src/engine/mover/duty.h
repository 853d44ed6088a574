/* engine/mover/duty.h: the moves that nobody asks for by name. Each follows from what the catalog
 * and the partitions say now, so one that a crash cuts short is simply found again. */
#pragma once
#include "engine/container.h"

/* Carries out one move that the container needs, and sets *worked if there was one. */
MUST_USE bool duty_next(const Container *container, bool *worked, Error *error);

/* After a change of definition: reindexes a small container now, and leaves others to the mover. */
void duty_reindex_soon(Engine *engine, const Link *link);
