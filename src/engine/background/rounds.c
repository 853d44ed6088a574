#include "engine/background/rounds.h"

#include "engine/background/reaper.h"
#include "engine/cluster.h"
#include "engine/container/life.h"
#include "engine/mover/duty.h"
#include "engine/routing.h"
#include "partition/change_log.h"

static bool trim_log(const Container *container, const Range *range, bool *worked, Error *error) {
    const EngineOptions *options = &container->engine->options;
    int64_t own_s = container->definition.history_retention_s;
    int64_t before_s =
        clock_unix_s(options->clock) - (own_s ? own_s : options->history_retention_s);
    pthread_mutex_t *reshaping = &version_of(container)->life->reshaping;
    /* A move reads the logs from their start. */
    if (pthread_mutex_trylock(reshaping) != 0)
        return true;
    bool ok = change_log_trim(range->partition, before_s, worked, error);
    pthread_mutex_unlock(reshaping);
    return ok;
}

static bool keep_range_up(const Container *container, const Range *range, bool *worked,
                          Error *error) {
    if (container->engine->cluster)
        store_maintain(range->live->store);
    return partition_maintain(range->partition, worked, error) &&
           trim_log(container, range, worked, error) && reap(container, range, worked, error);
}

/* A range whose replica set is down must not hold up the others. */
static bool keep_up(const Container *container, bool *worked, Error *error) {
    for (size_t i = 0; i < container->range_count; i++) {
        const Range *range = &container->ranges[i];
        bool progressed = false;
        if (!range_is_local(range) || keep_range_up(container, range, &progressed, error))
            *worked |= progressed;
        else
            engine_complain(container->engine, container->name_path, error);
    }
    return true;
}

static bool may_work(Engine *engine) {
    Error no_lease;
    return !engine->interrupted && (!engine->cluster || cluster_check_lease(engine, &no_lease));
}

static bool each_container(Engine *engine, bool (*job)(const Container *, bool *worked, Error *)) {
    Arena arena = {0};
    ContainerList containers = containers_open_all(engine, &arena);
    bool any = false;
    LIST_EACH (container, &containers) {
        Error error;
        bool worked = false;
        if (!may_work(engine) || job(*container, &worked, &error))
            any |= worked;
        else
            engine_complain(engine, (*container)->name_path, &error);
        container_close(*container);
    }
    arena_free(&arena);
    return any;
}

bool upkeep_round(Engine *engine) {
    int64_t now_us = clock_steady_us(engine->options.clock);
    if (now_us >= engine->store_due_us) {
        engine->store_due_us = now_us + US_PER_S;
        backups_expire(engine, false);
        store_maintain(engine->options.store);
    }
    bool worked = each_container(engine, keep_up);
    return live_ranges_collect(engine) || worked;
}

bool mover_round(Engine *engine) {
    return each_container(engine, duty_next);
}
