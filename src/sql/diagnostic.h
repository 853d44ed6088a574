/* sql/diagnostic.h: a fault in a query's text, in the service's form. The 400's message is
 *
 *   {"errors":[{"severity":"Error","location":{"start":7,"end":8},"code":"SC2001","message":"…"}]}
 *
 * where the location counts UTF-16 code units. */
#pragma once
#include "base/error.h"
#include "base/slice.h"

typedef enum {
    SC_SYNTAX = 1001,
    SC_UNEXPECTED_END = 1002,
    SC_INVALID_TOKEN = 1010,
    SC_INVALID_NUMBER = 1011,
    SC_INVALID_STRING = 1012,
    SC_TOO_COMPLEX = 1030,
    SC_UNRESOLVED_NAME = 2001,
    SC_DUPLICATE_ALIAS = 2002,
    SC_UNKNOWN_FUNCTION = 2005,
    SC_DUPLICATE_PROPERTY = 2020,
    SC_STAR_WITHOUT_SOURCE = 2030,
    SC_STAR_WITH_JOIN = 2040,
    SC_STAR_WITH_GROUP_BY = 2041,
    SC_ARGUMENT_COUNT = 2050,
    SC_INVALID_TOP = 2060,
    SC_INVALID_COUNT = 2061,
    SC_COUNT_TOO_LARGE = 2062,
    SC_MISPLACED_AGGREGATE = 2101,
    SC_NOT_GROUPED = 2102,
    SC_ORDER_BY_WITH_GROUP_BY = 2103,
    SC_SUBQUERY_CARDINALITY = 2201,
    SC_SUBQUERY_ORDER_BY = 2202,
    SC_SUBQUERY_TOP = 2203,
    SC_SUBQUERY_OFFSET = 2204,
    SC_ORDER_BY_EXPRESSION = 2206,
    SC_INVALID_OPTION = 2213,
    SC_INVALID_SCORE = 2221,
    SC_RANK_WITH_JOIN = 2224,
    SC_RANK_OVER_SUBQUERY = 2225,
    SC_RANK_IN_SUBQUERY = 2228,
    SC_INVALID_WEIGHTS = 2229,
    SC_MISPLACED_SCORE = 2240,
    SC_UNSUPPORTED = 2990,
    SC_LIMIT_EXCEEDED = 3000,
} DiagnosticCode;

/* `at` is a part of `query`. A long message is shortened, so that the JSON stays whole. */
PRINTF_LIKE(5, 6)
void diagnostic_fill(Error *error, Slice query, Slice at, DiagnosticCode code, const char *format,
                     ...);
/* Always false, like error_set. */
#define diagnostic_set(...) (diagnostic_fill(__VA_ARGS__), error_failed())

/* Turns that form into a line for a terminal, and leaves any other error as it is. The place is
 * worth giving only if the text was the user's own, and not a rewrite. */
void diagnostic_reword(Error *error, bool with_place);
