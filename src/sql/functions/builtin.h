/* sql/functions/builtin.h: the scalar functions of the query language, as rows of a table.
 * Aggregates, and whatever evaluates its arguments lazily (IIF, CHOOSE), are the evaluator's. */
#pragma once
#include "base/clock.h"
#include "base/error.h"
#include "json/json.h"

enum { ARITY_MAX = 255 };

/* What one place in a query keeps from row to row, such as a compiled pattern. Starts zeroed; the
 * evaluator calls `release`, if set, when the page ends. */
typedef struct {
    void *value;
    void (*release)(void *value);
} CallMemo;

typedef struct {
    const Json *arguments;
    size_t count;
    Arena *arena; /* For the result. */
    CallMemo *memo;
    const Clock *clock;
    int64_t started_us; /* Unix time at which the query began, for the *Static functions. */
    Json container;     /* Its definition, for the vector, full-text and geospatial policies. */
    Slice first_path;   /* The item path that the first argument names, as "/a/b"; else absent. */
    Error *error;
} BuiltinCall;

typedef enum { BUILTIN_PURE, BUILTIN_VOLATILE } Purity;

typedef struct {
    const char *name;
    struct {
        uint8_t min, max;
    } arity;
    Purity purity;
    /* An argument of the wrong type gives undefined. False, with call->error, fails the query. */
    bool (*body)(const BuiltinCall *call, Json *result);
} Builtin;

/* In any letter case. NULL if there is none. */
const Builtin *builtin_find(Slice name);
