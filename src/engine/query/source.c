#include "engine/query/source.h"

#include "engine/charge.h"
#include "engine/query/pending.h"

static int64_t stopwatch_us(const RangeSource *source) {
    return source->stopwatch ? clock_steady_us(source->stopwatch) : 0;
}

/* Whether the query takes an item is known only after it has been handed over. */
static void price_last_item(RangeSource *source) {
    if (source->items_priced < source->source.work.items_loaded)
        source->read_ru += charge_read(source->hit.item.size);
    source->items_priced = source->source.work.items_loaded;
}

static void start(ItemSource *base, const Position *from, bool everything) {
    RangeSource *source = (RangeSource *)base;
    search_close(source->search);
    source->running = source->spec;
    if (everything)
        source->running.filter = NULL;
    if (from) {
        source->start.number = from->number;
        for (size_t i = 0; i < MIN_OF(from->key_count, source->spec.order.count); i++)
            source->start.values[i] = from->keys[i];
        source->running.start = &source->start;
    }
    source->search = search_open(source->view, &source->running);
}

static SourceStep next(ItemSource *base, SourceItem *item, Error *error) {
    RangeSource *source = (RangeSource *)base;
    if (source->prices_reads)
        price_last_item(source);
    const SearchHit *hit = &source->hit;
    int64_t started_us = stopwatch_us(source);
    SearchStep step;
    do
        step = search_next(source->search, &source->hit, error);
    while (step == SEARCH_ITEM && pending_supersedes(source->pending, hit->position.number));
    source->load_us += stopwatch_us(source) - started_us;
    if (step == SEARCH_END || step == SEARCH_FAILED)
        return step == SEARCH_END ? SOURCE_END : SOURCE_FAILED;
    *item = (SourceItem){hit->item.body,
                         hit->item.size,
                         {hit->position.values, source->spec.order.count, hit->position.number, 0}};
    return step == SEARCH_ITEM ? SOURCE_ITEM : SOURCE_PAUSED;
}

static bool count(ItemSource *base, bool *counted, uint64_t *total, Error *error) {
    RangeSource *source = (RangeSource *)base;
    int64_t started_us = stopwatch_us(source);
    bool ok = search_count(source->view, &source->spec, counted, total, error);
    source->lookup_us += stopwatch_us(source) - started_us;
    return ok;
}

void range_source_open(RangeSource *source) {
    bool countable = source->access->exact && !source->pending->count;
    source->source = (ItemSource){start, next, .count = countable ? count : NULL};
}

void range_source_close(RangeSource *source) {
    if (source->prices_reads)
        price_last_item(source);
    search_close(source->search);
    view_close(source->view);
}
