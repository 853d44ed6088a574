/* engine/query/metrics.h: what a page took, as x-ms-documentdb-query-metrics reports it. */
#pragma once
#include "sql/execute.h"

typedef struct {
    SourceWork work;
    FunctionTimes functions;
    int64_t total_us, compile_us, route_us, plan_us, execute_us, lookup_us, load_us, output_us;
} QueryMetrics;

void metrics_add_work(QueryMetrics *metrics, const SourceWork *work);
Slice metrics_text(Arena *arena, const QueryMetrics *metrics);
