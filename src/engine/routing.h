/* engine/routing.h: finds the ranges that a request means, and meters its work on them. */
#pragma once
#include "engine/container.h"

/* What a request says about where it goes. Whatever is given narrows it; zeroed, it is everything.
 */
typedef struct {
    const PartitionKey *key; /* Full, or a prefix. */
    bool has_range_id;
    uint32_t range_id;
    bool has_bounds;
    EpkRange bounds;
} Target;

typedef struct {
    const Range *range;
    Scope scope;
} Route;

typedef LIST(Route) RouteList;

/* In EPK order, and never none: a target that contradicts itself gets a route whose scope is empty.
 * A retired range id, or bounds that reach outside the named range, is a 410/1002. */
MUST_USE bool route_target(const Container *container, const Target *target, Arena *arena,
                           RouteList *routes, Error *error);
const Range *route_epk(const Container *container, Slice epk);
/* NULL if no live range has that id. */
const Range *route_range_id(const Container *container, uint32_t id);

/* In these three, `key` is the PartitionKey.encoded that the work is for, or empty if it is for
 * many. Admitting refuses with 429/3200 when the range's budget is spent. */
MUST_USE bool range_admit(const Container *container, const Range *range, Slice key, Call *call,
                          Error *error);
/* Admits a read, checks the session token, and notes the range and its LSN in `call`. The caller
 * closes the view. NULL on failure. */
MUST_USE View *range_read(const Container *container, const Range *range, Slice key, Call *call,
                          Error *error);
/* Adds to the call's charge, and takes it from the range's budget. */
void range_charge(const Range *range, Slice key, double ru, Call *call);
