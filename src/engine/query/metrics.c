#include "engine/query/metrics.h"

void metrics_add_work(QueryMetrics *metrics, const SourceWork *work) {
    metrics->work.items_loaded += work->items_loaded;
    metrics->work.bytes_loaded += work->bytes_loaded;
    metrics->work.items_matched += work->items_matched;
    metrics->work.rows_returned += work->rows_returned;
    metrics->work.bytes_returned += work->bytes_returned;
}

Slice metrics_text(Arena *arena, const QueryMetrics *metrics) {
    const struct {
        const char *name;
        int64_t us;
    } times[] = {
        {"totalExecution", metrics->total_us},
        {"queryCompile", metrics->compile_us},
        {"queryLogicalPlanBuild", metrics->route_us},
        {"queryPhysicalPlanBuild", metrics->plan_us},
        {"queryOptimization", 0}, /* Constants are folded while compiling. */
        {"VMExecution", metrics->execute_us},
        {"indexLookup", metrics->lookup_us},
        {"documentLoad", metrics->load_us},
        {"systemFunctionExecute", metrics->functions.builtin_us},
        {"userFunctionExecute", metrics->functions.udf_us},
        {"writeOutput", metrics->output_us},
    };
    Buffer text = buffer_in(arena);
    for (size_t i = 0; i < COUNT_OF(times); i++)
        buffer_printf(&text, "%sTimeInMs=%.2f;", times[i].name, (double)times[i].us / US_PER_MS);
    const SourceWork *work = &metrics->work;
    buffer_printf(&text,
                  "retrievedDocumentCount=%zu;retrievedDocumentSize=%zu;outputDocumentCount=%zu;"
                  "outputDocumentSize=%zu;indexUtilizationRatio=%.2f",
                  work->items_loaded, work->bytes_loaded, work->rows_returned, work->bytes_returned,
                  work->items_loaded ? (double)work->items_matched / (double)work->items_loaded
                                     : 1);
    return buffer_slice(&text);
}
