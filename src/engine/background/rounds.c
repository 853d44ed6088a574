#include "engine/background/rounds.h"

#include "base/log.h"
#include "engine/background/reaper.h"
#include "engine/container/life.h"
#include "engine/mover/duty.h"
#include "partition/change_log.h"

enum { COMPLAINT_INTERVAL_US = 10 * US_PER_S };

static bool trim_logs(const Container *container, bool *worked, Error *error) {
    const EngineOptions *options = &container->engine->options;
    int64_t own_s = container->definition.history_retention_s;
    int64_t before_s =
        clock_unix_s(options->clock) - (own_s ? own_s : options->history_retention_s);
    pthread_mutex_t *reshaping = &version_of(container)->life->reshaping;
    /* A move reads the logs from their start. */
    if (pthread_mutex_trylock(reshaping) != 0)
        return true;
    bool ok = true;
    for (size_t i = 0; ok && i < container->range_count; i++)
        ok = change_log_trim(container->ranges[i].partition, before_s, worked, error);
    pthread_mutex_unlock(reshaping);
    return ok;
}

static bool keep_up(const Container *container, bool *worked, Error *error) {
    for (size_t i = 0; i < container->range_count; i++)
        if (!partition_maintain(container->ranges[i].partition, worked, error))
            return false;
    return trim_logs(container, worked, error) && reap(container, worked, error);
}

/* A failure will be met again in the next round, so it is reported only now and then. */
static void complain(const Container *container, const Error *error) {
    Engine *engine = container->engine;
    int64_t now_us = clock_steady_us(engine->options.clock);
    if (error->status < STATUS_INTERNAL || engine->interrupted || now_us < engine->quiet_until_us)
        return;
    engine->quiet_until_us = now_us + COMPLAINT_INTERVAL_US;
    log_write(LOG_ERROR, "Background work on %.*s failed: %s", SLICE_ARGS(container->name_path),
              error->message);
}

static bool each_container(Engine *engine, bool (*job)(const Container *, bool *worked, Error *)) {
    Arena arena = {0};
    ContainerList containers = containers_open_all(engine, &arena);
    bool any = false;
    LIST_EACH (container, &containers) {
        Error error;
        bool worked = false;
        if (engine->interrupted || job(*container, &worked, &error))
            any |= worked;
        else
            complain(*container, &error);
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
