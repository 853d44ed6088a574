#include "engine/container/live_range.h"

#include "base/log.h"
#include "base/memory.h"
#include "engine/cluster/state.h"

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

static Store *open_store(const Engine *engine, const RangePlan *plan) {
    if (!engine->cluster)
        return engine->options.store;
    ReplicaSet *set = cluster_set(engine->cluster, plan->place.set);
    Lease lease = {plan->storage_id, plan->place.term, plan->place.owner};
    return set ? leased_store_open(set, lease) : NULL;
}

LiveRange *live_range_open(const Container *container, const RangePlan *plan,
                           SharedDefinition *built, Meter *meter) {
    const EngineOptions *options = &container->engine->options;
    LiveRange *range = NEW(LiveRange);
    range->references = 1;
    range->engine = container->engine;
    range->storage_id = plan->storage_id;
    range->place = plan->place;
    range->wished_set = plan->place.set;
    pthread_mutex_init(&range->borrowed.lock, NULL);
    range->built = shared_definition_retain(built);
    range->bounds = (EpkRange){arena_copy(&range->arena, plan->bounds.min),
                               arena_copy(&range->arena, plan->bounds.max)};
    range->store = open_store(container->engine, plan);
    range->partition = partition_open(&(PartitionOptions){
        range->store, options->clock, plan->storage_id, range->bounds, &built->parsed.rules});
    range->meter = meter ? meter_retain(meter) : meter_open_part(container->meter);
    range->watch = key_watch_open(options->clock, arena_copy(&range->arena, container->name_path),
                                  options->logical_limit);
    return range;
}

bool live_range_is_local(const LiveRange *range) {
    const Cluster *cluster = range->engine->cluster;
    return !cluster || (range->place.owner && range->place.owner == cluster->self &&
                        !range->resigned && range->store);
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

static bool erase_rows(const LiveRange *range, Error *error) {
    Engine *engine = range->engine;
    if (!engine->cluster)
        return partition_erase(range->store, range->storage_id, error);
    return !live_range_is_local(range) ||
           lease_erase(cluster_set(engine->cluster, range->place.set), range->storage_id, error);
}

static void close_range(LiveRange *range) {
    view_close(range->borrowed.view);
    pthread_mutex_destroy(&range->borrowed.lock);
    partition_close(range->partition);
    if (range->engine->cluster)
        store_close(range->store);
    Error error;
    if (range->doomed && !erase_rows(range, &error))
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
