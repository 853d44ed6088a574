/* sql/functions/builtin.h: the scalar functions of the query language, as rows of a table.
 * Aggregates, and whatever evaluates its arguments lazily (IIF, CHOOSE), are the evaluator's. */
#pragma once
#include "base/clock.h"
#include "base/error.h"
#include "json/json.h"

enum { ARITY_MAX = 255, BUILTIN_RESULT_MAX = 4 * MB };

/* What one place in a query keeps from row to row, such as a compiled pattern. Starts zeroed; the
 * evaluator calls `release`, if set, when the page ends. */
typedef struct {
    void *value;
    void (*release)(void *value);
} CallMemo;

typedef struct Builtin Builtin;

typedef struct {
    const Builtin *builtin;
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

struct Builtin {
    const char *name;
    struct {
        uint8_t min, max;
    } arity;
    /* A letter per argument, of which the last repeats: b boolean, n number, i whole number,
     * s string, a array, o object, * anything. */
    const char *takes;
    /* *result starts undefined. False, with call->error, fails the query. */
    bool (*body)(const BuiltinCall *call, Json *result);
    /* What tells apart the functions that share a body. */
    int variant;
    double (*formula)(double);
    Purity purity;
};

/* In any letter case. NULL if there is none. */
const Builtin *builtin_find(Slice name);

/* An argument of the wrong type gives undefined. A number in the result may be NaN or infinite.
 * False, with call->error, fails the query. */
MUST_USE bool builtin_call(const BuiltinCall *call, Json *result);
