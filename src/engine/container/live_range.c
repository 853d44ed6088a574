#include "engine/container/live_range.h"

#include "base/log.h"
#include "base/memory.h"

SharedDefinition *shared_definition_parse(Json body, Error *error) {
    SharedDefinition *definition = NEW(SharedDefinition);
    definition->references = 1;
    Arena *arena = &definition->arena;
    if (definition_parse(arena, json_copy(arena, body), &definition->parsed, error))
        return definition;
    shared_definition_release(definition);
    return NULL;
}

SharedDefinition *shared_definition_retain(SharedDefinition *definition) {
    definition->references++;
    return definition;
}

void shared_definition_release(SharedDefinition *definition) {
    if (!definition || --definition->references)
        return;
    arena_free(&definition->arena);
    free(definition);
}

LiveRange *live_range_open(const Container *container, uint64_t storage_id, EpkRange bounds,
                           SharedDefinition *built, Meter *meter) {
    const EngineOptions *options = &container->engine->options;
    LiveRange *range = NEW(LiveRange);
    range->references = 1;
    range->engine = container->engine;
    range->storage_id = storage_id;
    range->built = shared_definition_retain(built);
    bounds =
        (EpkRange){arena_copy(&range->arena, bounds.min), arena_copy(&range->arena, bounds.max)};
    range->partition = partition_open(&(PartitionOptions){
        options->store, options->clock, storage_id, bounds, &built->parsed.rules});
    range->meter = meter ? meter_retain(meter) : meter_open_part(container->meter);
    range->watch = key_watch_open(options->clock, arena_copy(&range->arena, container->name_path),
                                  options->logical_limit);
    return range;
}

LiveRange *live_range_retain(LiveRange *range) {
    range->references++;
    return range;
}

void live_range_release(LiveRange *range) {
    if (--range->references)
        return;
    Engine *engine = range->engine;
    range->next_released = engine->released;
    while (!atomic_compare_exchange_weak(&engine->released, &range->next_released, range))
        continue;
}

static void close_range(LiveRange *range) {
    partition_close(range->partition);
    Error error;
    if (range->doomed && !partition_erase(range->engine->options.store, range->storage_id, &error))
        log_write(LOG_WARNING, "A retired partition stays on disk until the next start: %s",
                  error.message);
    key_watch_close(range->watch);
    meter_release(range->meter);
    shared_definition_release(range->built);
    arena_free(&range->arena);
    free(range);
}

bool live_ranges_collect(Engine *engine) {
    LiveRange *range = atomic_exchange(&engine->released, NULL);
    bool any = range;
    for (LiveRange *next; range; range = next) {
        next = range->next_released;
        close_range(range);
    }
    return any;
}
