/* Functions of doubles. */
#include <math.h>

#include "base/random.h"
#include "sql/functions/family.h"

static double cotangent(double x) {
    return 1 / tan(x);
}
static double degrees(double x) {
    return x * 180 / M_PI;
}
static double radians(double x) {
    return x * M_PI / 180;
}
static double sign(double x) {
    return isnan(x) ? x : ORDER_OF(x, 0);
}
static double square(double x) {
    return x * x;
}

static bool math_formula(const BuiltinCall *call, Json *result) {
    return give(result, json_number(call->builtin->formula(call->arguments[0].number)));
}

static bool math_atn2(const BuiltinCall *call, Json *result) {
    return give(result, json_number(atan2(call->arguments[0].number, call->arguments[1].number)));
}

static bool math_power(const BuiltinCall *call, Json *result) {
    return give(result, json_number(pow(call->arguments[0].number, call->arguments[1].number)));
}

static bool math_log(const BuiltinCall *call, Json *result) {
    double divisor = call->count > 1 ? log(call->arguments[1].number) : 1;
    return give(result, json_number(log(call->arguments[0].number) / divisor));
}

static bool math_round(const BuiltinCall *call, Json *result) {
    double number = call->arguments[0].number;
    double scale = pow(10, json_number_or(argument(call, 1), 0));
    double rounded = round(number * scale) / scale;
    return give(result, json_number(isfinite(rounded) ? rounded : scale > 1 ? number : 0 * number));
}

static bool math_bin(const BuiltinCall *call, Json *result) {
    double size = json_number_or(argument(call, 1), 1);
    return size == 0 || give(result, json_number(floor(call->arguments[0].number / size) * size));
}

static bool math_pi(const BuiltinCall *call, Json *result) {
    (void)call;
    return give(result, json_number(M_PI));
}

static bool math_random(const BuiltinCall *call, Json *result) {
    (void)call;
    return give(result, json_number(random_fraction(random_local())));
}

const Builtin math_functions[] = {
    {"ABS", {1, 1}, "n", math_formula, .formula = fabs},
    {"ACOS", {1, 1}, "n", math_formula, .formula = acos},
    {"ASIN", {1, 1}, "n", math_formula, .formula = asin},
    {"ATAN", {1, 1}, "n", math_formula, .formula = atan},
    {"ATN2", {2, 2}, "n", math_atn2},
    {"CEILING", {1, 1}, "n", math_formula, .formula = ceil},
    {"COS", {1, 1}, "n", math_formula, .formula = cos},
    {"COT", {1, 1}, "n", math_formula, .formula = cotangent},
    {"DEGREES", {1, 1}, "n", math_formula, .formula = degrees},
    {"EXP", {1, 1}, "n", math_formula, .formula = exp},
    {"FLOOR", {1, 1}, "n", math_formula, .formula = floor},
    {"LOG", {1, 2}, "n", math_log},
    {"LOG10", {1, 1}, "n", math_formula, .formula = log10},
    {"NUMBERBIN", {1, 2}, "n", math_bin},
    {"PI", {0, 0}, "", math_pi},
    {"POWER", {2, 2}, "n", math_power},
    {"RADIANS", {1, 1}, "n", math_formula, .formula = radians},
    {"RAND", {0, 0}, "", math_random, .purity = BUILTIN_VOLATILE},
    {"ROUND", {1, 2}, "ni", math_round},
    {"SIGN", {1, 1}, "n", math_formula, .formula = sign},
    {"SIN", {1, 1}, "n", math_formula, .formula = sin},
    {"SQRT", {1, 1}, "n", math_formula, .formula = sqrt},
    {"SQUARE", {1, 1}, "n", math_formula, .formula = square},
    {"TAN", {1, 1}, "n", math_formula, .formula = tan},
    {"TRUNC", {1, 1}, "n", math_formula, .formula = trunc},
    {0},
};
