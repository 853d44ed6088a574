/* sql/access/conditions.h: from a WHERE clause to the filter that the index can apply. */
#pragma once
#include "sql/access/access.h"

typedef struct {
    Arena *arena;
    const IndexPolicy *current, *built;
    Access *access;
} Planner;

/* Whether the index serves the path. Either way it is noted for the index metrics. */
bool planner_uses_path(Planner *planner, const JsonPath *path);

/* A filter that passes every item for which `condition` can be true. False if the index is of no
 * use for it. Clears *exact unless the filter is the very same test. */
bool condition_filter(Planner *planner, const Expr *condition, Filter *filter, bool *exact);
