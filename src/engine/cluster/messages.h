/* engine/cluster/messages.h: the questions that nodes put to each other. No answer waits for a
 * third node. */
#pragma once
#include "engine/container.h"

/* `range` may be NULL, and `details` undefined. A node that cannot be reached is a 410/1008. */
MUST_USE bool message_ask(uint64_t member, const char *name, const Container *container,
                          const Range *range, Json details, Arena *arena, Json *answer,
                          Error *error);

/* The other members that own any of the container's ranges. */
NumberList message_other_owners(const Container *container, Arena *arena);

/* Returns once no node can begin a request on an older catalog than this node's: each has either
 * read it, or let its lease end. */
void message_announce_catalog(Engine *engine);
