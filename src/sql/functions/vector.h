/* sql/functions/vector.h: how VectorDistance measures. */
#pragma once
#include "sql/functions/builtin.h"

typedef enum { METRIC_COSINE, METRIC_DOT_PRODUCT, METRIC_EUCLIDEAN } VectorMetric;

/* From the call's `options`, else the container's policy for `path`, else cosine. Refuses options
 * that the service does. */
MUST_USE bool vector_metric(Json container, Slice path, Json options, VectorMetric *metric,
                            Error *error);

/* Whether the nearest vectors have the smallest values. */
static inline bool vector_sorts_ascending(VectorMetric metric) {
    return metric == METRIC_EUCLIDEAN;
}
