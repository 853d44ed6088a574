/* sql/gateway/rewrite.h: the parts of a plan, and the SQL that ranges are sent. Private to this
 * folder. New text is pasted together from the text of the user's own expressions. */
#pragma once
#include "sql/gateway/plan.h"
#include "json/build.h"

typedef enum { DISTINCT_NONE, DISTINCT_ORDERED, DISTINCT_UNORDERED } Distinctness;

typedef struct {
    Slice text;
    bool descending;
} SortKey;

typedef LIST(SortKey) SortKeys;

/* The steps of a client's pipeline. Start from query_info_empty. */
typedef struct {
    Distinctness distinct;
    int64_t top, offset, limit; /* Or COUNT_ABSENT. */
    SortKeys order;
    bool sorts_in_client;  /* Ranges do not stream their rows in order. */
    const Select *grouped; /* The query whose groups and aggregates are merged, or NULL. */
    const Select *counted; /* The query that counts the distinct rows, or NULL. */
    bool selects_value;
    Slice rewritten; /* Empty sends the original. */
} QueryInfo;

static inline QueryInfo query_info_empty(void) {
    return (QueryInfo){.top = COUNT_ABSENT, .offset = COUNT_ABSENT, .limit = COUNT_ABSENT};
}
Json query_info_json(Arena *arena, const QueryInfo *info);
/* Null for COUNT_ABSENT. */
Json count_json(int64_t count);

/* In parentheses, unless it binds tightly anyway. */
void write_expr(Buffer *out, const Expr *expr);
/* A result row, as one expression. */
void write_row(Buffer *out, const Select *select);

/* The query without TOP, ORDER BY and OFFSET, and with LIMIT `limit` unless it is absent. */
Slice rewrite_plain(Arena *arena, const Select *select, int64_t limit);
/* Rows of {_rid, orderByItems, payload}, in the order of `keys`. `info` supplies those, and how
 * many rows are needed. */
Slice rewrite_ordered(Arena *arena, const Select *select, const QueryInfo *info, Slice payload);
/* Rows that hold each aggregate in a form that can be merged. */
Slice rewrite_grouped(Arena *arena, const Select *select);

/* Whether a VectorDistance call has its nearest vectors last. */
MUST_USE bool nearest_is_largest(const Statement *statement, const Expr *call, bool *largest,
                                 Error *error);

/* The hybridSearchQueryInfo of an ORDER BY RANK. */
MUST_USE bool hybrid_plan(const Statement *statement, Arena *arena, Json *info, Error *error);
