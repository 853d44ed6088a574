#include "sql/functions/vector.h"

#include <math.h>

#include "sql/functions/family.h"

static const char *const metric_names[] = {[METRIC_COSINE] = "cosine",
                                           [METRIC_DOT_PRODUCT] = "dotproduct",
                                           [METRIC_EUCLIDEAN] = "euclidean"};
static const char *const type_names[] = {"float32", "float16", "int8", "uint8"};

static int name_index(Json name, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (slice_is_nocase(json_text(name), names[i]))
            return (int)i;
    return -1;
}

/* The last three tune an approximate search, which an exact one already betters. */
static bool option_is_valid(Slice name, Json value) {
    if (slice_is(name, "distanceFunction"))
        return name_index(value, metric_names, COUNT_OF(metric_names)) >= 0;
    if (slice_is(name, "dataType"))
        return name_index(value, type_names, COUNT_OF(type_names)) >= 0;
    if (slice_is(name, "searchListSizeMultiplier") ||
        slice_is(name, "quantizedVectorListMultiplier"))
        return json_number_or(value, 0) > 0;
    return slice_is(name, "filterPriority") && json_number_or(value, -1) >= 0 && value.number <= 1;
}

bool vector_metric(Json container, Slice path, Json options, VectorMetric *metric, Error *error) {
    JSON_EACH (option, options)
        if (!option_is_valid(option.name, option.value))
            return error_bad_request(
                error, "The VectorDistance option '%.*s' is unknown or has an invalid value.",
                SLICE_ARGS(option.name));
    Json name = json_field(options, "distanceFunction");
    Json policy = json_field(container, "vectorEmbeddingPolicy");
    JSON_EACH (embedding, json_field(policy, "vectorEmbeddings"))
        if (!json_is_defined(name) &&
            slice_equal(json_text(json_field(embedding.value, "path")), path))
            name = json_field(embedding.value, "distanceFunction");
    int index = name_index(name, metric_names, COUNT_OF(metric_names));
    *metric = index < 0 ? METRIC_COSINE : (VectorMetric)index;
    return true;
}

static bool vector_distance(const BuiltinCall *call, Json *result) {
    VectorMetric metric;
    if (!vector_metric(call->container, call->first_path, argument(call, 3), &metric, call->error))
        return false;
    if (json_count(call->arguments[0]) != json_count(call->arguments[1]))
        return true;
    double product = 0, a_squared = 0, b_squared = 0, gap_squared = 0;
    JsonMember a = json_members(call->arguments[0]), b = json_members(call->arguments[1]);
    while (json_next(&a) && json_next(&b)) {
        double x = json_number_or(a.value, NAN), y = json_number_or(b.value, NAN);
        product += x * y;
        a_squared += x * x;
        b_squared += y * y;
        gap_squared += (x - y) * (x - y);
    }
    double distance = metric == METRIC_EUCLIDEAN     ? sqrt(gap_squared)
                      : metric == METRIC_DOT_PRODUCT ? product
                                                     : product / sqrt(a_squared * b_squared);
    return !isfinite(distance) || give(result, json_number(distance));
}

const Builtin vector_functions[] = {
    {"VECTORDISTANCE", {2, 4}, "aabo", vector_distance},
    {0},
};
