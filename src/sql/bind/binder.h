/* sql/bind/binder.h: gives a parsed tree its meaning, in place, and refuses what the service does.
 */
#pragma once
#include "base/map.h"
#include "sql/compile.h"
#include "sql/syntax/lexer.h"

typedef struct {
    Arena *arena;
    Slice query;
    Statement *statement;
    Map computed; /* From a computed property's name to its bound definition, once it is used. */
    size_t joins; /* On the way down to the query being bound. */
    Error *error;
} Binder;

/* The names that an expression can see, and what may appear in it. */
typedef struct Names {
    Select *select;
    size_t source_count; /* Of the select's sources, how many are bound so far. */
    const struct Names *outer;
    bool allows_aggregates, allows_scores, in_aggregate;
} Names;

#define bind_refuse(binder, at, ...)                                                               \
    diagnostic_set((binder)->error, (binder)->query, at, __VA_ARGS__)

/* `outer` is NULL for a query that may read the container. */
MUST_USE bool bind_select(Binder *binder, Select *select, const Names *outer);
MUST_USE bool bind_expression(Binder *binder, Expr *expr, const Names *names);
/* Resolves an EXPR_CALL, and binds its arguments. */
MUST_USE bool bind_call(Binder *binder, Expr *expr, const Names *names);
MUST_USE bool bind_operands(Binder *binder, Expr *expr, const Names *names);
MUST_USE bool bind_check_names(Binder *binder, const Expr *object);

/* The rules on whole queries. The first comes before binding and the others after. */
MUST_USE bool check_subquery(Binder *binder, const Select *select);
MUST_USE bool check_scalar_subquery(Binder *binder, const Select *select);
MUST_USE bool check_grouping(Binder *binder, Select *select);
MUST_USE bool check_order(Binder *binder, Select *select);

static inline uint32_t bind_slots(Binder *binder, size_t count) {
    binder->statement->slot_count += count;
    return (uint32_t)(binder->statement->slot_count - count);
}
