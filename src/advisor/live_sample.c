#include "advisor/live_sample.h"

#include "base/random.h"
#include "engine/routing.h"
#include "json/build.h"

enum { ITEMS_MAX = 20000, BYTES_MAX = 32 * MB, READING_US = 1500 * US_PER_MS };

typedef struct {
    const Container *container;
    View **views;
    double fraction; /* Of the items, to be read. */
} Sampler;

static Json without_system_properties(Arena *arena, Json body) {
    JsonBuilder builder = json_builder(arena);
    json_open_object(&builder);
    JSON_EACH (member, body)
        if (!index_omits_property(member.name) && !slice_is(member.name, "_ts"))
            json_put(&builder, member.name, member.value);
    return json_finish(&builder);
}

/* Takes one item from each of `wanted` equal stretches of the item numbers, or every item. */
static bool sample_view(const Sampler *sampler, View *view, int64_t deadline_us,
                        AdviceVisitor visit, void *context, Error *error) {
    const PartitionState *state = view_state(view);
    const Clock *clock = engine_options(sampler->container->engine)->clock;
    Visibility visibility = container_visibility(sampler->container);
    double stride = (double)state->number_max / (sampler->fraction * (double)state->size.items + 1);
    ItemScan *scan = item_scan_open(view, STORE_FORWARD);
    Arena scratch = {0};
    Random random = {0};
    Item item = {0};
    bool ok = true;
    for (size_t taken = 0; ok && (sampler->fraction >= 1 || clock_steady_us(clock) < deadline_us);
         taken++) {
        uint64_t number = (uint64_t)(((double)taken + random_fraction(&random)) * stride);
        if (!taken || (sampler->fraction < 1 && number > item.number))
            item_scan_seek(scan, sampler->fraction < 1 ? number : 0);
        if (!item_scan_next(scan, &item))
            break;
        arena_reset(&scratch);
        ok = !item_is_visible(&item, &visibility) ||
             visit(context, without_system_properties(&scratch, item.body), error);
    }
    arena_free(&scratch);
    return item_scan_close(scan, ok ? error : NULL) && ok;
}

static bool each_sampled(void *context, AdviceVisitor visit, void *visit_context, Error *error) {
    const Sampler *sampler = context;
    const Clock *clock = engine_options(sampler->container->engine)->clock;
    int64_t started_us = clock_steady_us(clock), count = (int64_t)sampler->container->range_count;
    for (int64_t i = 0; i < count; i++)
        if (!sample_view(sampler, sampler->views[i], started_us + READING_US * (i + 1) / count,
                         visit, visit_context, error))
            return false;
    return true;
}

bool advice_of_container(const Container *container, AdviceOptions options, Arena *arena,
                         Json *advice, Error *error) {
    Sampler sampler = {container, ARENA_ARRAY(arena, View *, container->range_count)};
    Size total = {0};
    size_t opened = 0;
    for (; opened < container->range_count; opened++) {
        View *view = range_peek(&container->ranges[opened], error);
        if (!view)
            break;
        sampler.views[opened] = view;
        total.items += view_state(view)->size.items;
        total.bytes += view_state(view)->size.bytes;
    }
    sampler.fraction = MIN_OF(ITEMS_MAX / (double)MAX_OF(total.items, 1),
                              BYTES_MAX / (double)MAX_OF(total.bytes, 1));
    options.container = container->definition.body;
    options.logical_limit = engine_options(container->engine)->logical_limit;
    options.physical_limit = engine_options(container->engine)->physical_limit;
    AdviceSource source = {each_sampled, &sampler, sampler.fraction < 1 ? total.items : 0};
    bool ok =
        opened == container->range_count && advice_make(&source, &options, arena, advice, error);
    for (size_t i = 0; i < opened; i++)
        view_close(sampler.views[i]);
    return ok;
}
