/* sql/compile.h: from a query's text to its bound tree (sql/ast.h). */
#pragma once
#include "sql/ast.h"

enum {
    QUERY_SIZE_MAX = 512 * KB,
    QUERY_DEPTH_MAX = 512,
    QUERY_KEYS_MAX = 64, /* Of one GROUP BY or ORDER BY. */
    QUERY_JOINS_MAX = 10,
    QUERY_UDFS_MAX = 10,
};

/* `parameters` is [{"name", "value"}] and `container` the container's definition; either may be
 * undefined. The result lives in `arena` and borrows all three inputs. It is never changed, so any
 * number of threads may evaluate it. A fault is a 400 in the form of sql/diagnostic.h. */
MUST_USE bool sql_compile(Arena *arena, Slice text, Json parameters, Json container,
                          Statement *statement, Error *error);
