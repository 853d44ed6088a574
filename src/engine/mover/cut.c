#include "engine/mover/cut.h"
#include "engine/routing.h"

typedef struct {
    uint64_t total_bytes, passed_bytes;
    Buffer previous;
    Buffer low, high; /* The EPKs on either side of the best cut so far. */
    uint64_t imbalance;
} Median;

static void keep(Buffer *buffer, Slice epk) {
    buffer->size = 0;
    buffer_add(buffer, epk);
}

static bool weigh(void *context, const LogicalPartition *logical) {
    Median *median = context;
    if (median->passed_bytes && !slice_equal(logical->epk, buffer_slice(&median->previous))) {
        uint64_t left = median->passed_bytes, right = median->total_bytes - left;
        uint64_t imbalance = left > right ? left - right : right - left;
        if (imbalance >= median->imbalance)
            return false;
        median->imbalance = imbalance;
        keep(&median->low, buffer_slice(&median->previous));
        keep(&median->high, logical->epk);
    }
    keep(&median->previous, logical->epk);
    median->passed_bytes += logical->size.bytes;
    return true;
}

bool cut_at_median(const Container *container, const Range *range, Arena *arena, Slice *cut,
                   Error *error) {
    View *view = range_view(range, error);
    if (!view)
        return false;
    Median median = {view_state(view)->size.bytes,
                     0,
                     buffer_in(arena),
                     buffer_in(arena),
                     buffer_in(arena),
                     UINT64_MAX};
    bool ok = view_each_logical(view, weigh, &median, error);
    view_close(view);
    *cut = median.high.size ? epk_between(arena, &container->definition.rules.key,
                                          buffer_slice(&median.low), buffer_slice(&median.high))
                            : (Slice){0};
    return ok;
}

double cut_width(const Container *container, const Range *range) {
    const KeyDefinition *key = &container->definition.rules.key;
    return epk_fraction(key, range->bounds.max) - epk_fraction(key, range->bounds.min);
}
