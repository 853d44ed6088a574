/* Tests of a value's type, and conversions to and from text. */
#include <math.h>

#include "sql/functions/family.h"
#include "json/text.h"

#define TYPE(name) (1 << JSON_##name)

static bool type_is(const BuiltinCall *call, Json *result) {
    return give(result, json_boolean(call->builtin->variant >> call->arguments[0].type & 1));
}

static bool type_is_finite(const BuiltinCall *call, Json *result) {
    return give(result, json_boolean(isfinite(json_number_or(call->arguments[0], NAN))));
}

static bool type_is_integer(const BuiltinCall *call, Json *result) {
    return give(result, json_boolean(is_int64(call->arguments[0])));
}

static bool type_parse(const BuiltinCall *call, Json *result) {
    Json value;
    Error not_json;
    if (json_parse(call->arena, text_argument(call, 0), &value, &not_json) &&
        (int)value.type == call->builtin->variant)
        *result = value;
    return true;
}

static bool type_to_string(const BuiltinCall *call, Json *result) {
    Json value = call->arguments[0];
    if (value.type == JSON_STRING || value.type == JSON_UNDEFINED)
        return give(result, value);
    if (value.type == JSON_NUMBER && isnan(value.number))
        return give(result, json_string_of("NaN"));
    if (value.type == JSON_NUMBER && isinf(value.number))
        return give(result, json_string_of(value.number > 0 ? "Infinity" : "-Infinity"));
    return give(result, json_string(json_to_text(call->arena, value)));
}

const Builtin type_functions[] = {
    {"IS_ARRAY", {1, 1}, "*", type_is, TYPE(ARRAY)},
    {"IS_BOOL", {1, 1}, "*", type_is, TYPE(BOOLEAN)},
    {"IS_DEFINED", {1, 1}, "*", type_is, ~TYPE(UNDEFINED)},
    {"IS_FINITE_NUMBER", {1, 1}, "*", type_is_finite},
    {"IS_INTEGER", {1, 1}, "*", type_is_integer},
    {"IS_NULL", {1, 1}, "*", type_is, TYPE(NULL)},
    {"IS_NUMBER", {1, 1}, "*", type_is, TYPE(NUMBER)},
    {"IS_OBJECT", {1, 1}, "*", type_is, TYPE(OBJECT)},
    {"IS_PRIMITIVE",
     {1, 1},
     "*",
     type_is,
     TYPE(NULL) | TYPE(BOOLEAN) | TYPE(NUMBER) | TYPE(STRING)},
    {"IS_STRING", {1, 1}, "*", type_is, TYPE(STRING)},
    {"STRINGTOARRAY", {1, 1}, "s", type_parse, JSON_ARRAY},
    {"STRINGTOBOOLEAN", {1, 1}, "s", type_parse, JSON_BOOLEAN},
    {"STRINGTONULL", {1, 1}, "s", type_parse, JSON_NULL},
    {"STRINGTONUMBER", {1, 1}, "s", type_parse, JSON_NUMBER},
    {"STRINGTOOBJECT", {1, 1}, "s", type_parse, JSON_OBJECT},
    {"TOSTRING", {1, 1}, "*", type_to_string},
    {0},
};
