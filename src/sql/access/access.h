/* sql/access/access.h: how a query reaches one physical partition's items. */
#pragma once
#include "partition/search.h"
#include "sql/ast.h"

typedef LIST(JsonPath) JsonPathList;

typedef struct {
    /* For SearchSpec. The filter passes every item that can give a row, and perhaps others. */
    const Filter *filter;
    SearchOrder order;
    /* `order` is the ORDER BY of select_innermost, column for column. False if there is none, or if
     * the executor must sort: for RANK, an expression, an array element or _rid. */
    bool sorted;
    /* The innermost query has exactly one row, before its projection, for each item that passes the
     * filter. So its WHERE need not be checked again, and search_count answers COUNT(1). */
    bool exact;
    size_t index_lookups; /* For QueryWork. */

    /* For index metrics: paths that the index served, and those that it would have if it could. */
    JsonPathList utilized, potential;
} Access;

/* `current` is the container's policy and `built` the one that the partition's index was built
 * under: a path serves only if both have it. Refuses, as the service does, an ORDER BY on paths
 * that no index serves. The result lives in `arena` and borrows the statement. */
MUST_USE bool access_plan(Arena *arena, const Statement *statement, const IndexPolicy *current,
                          const IndexPolicy *built, Access *access, Error *error);

/* Adds a path to those that the index served. */
void access_note_use(Arena *arena, Access *access, const JsonPath *path);
/* {"Utilized": {"SingleIndexes", "CompositeIndexes"}, "Potential": {...}}, the V2 form. */
Json access_metrics(Arena *arena, const Access *access);
