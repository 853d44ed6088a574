#include "engine/engine.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/random.h"
#include "engine/background/rounds.h"
#include "engine/catalog/rows.h"
#include "engine/cluster/state.h"
#include "engine/container/life.h"
#include "json/build.h"

enum { HISTORY_RETENTION_S = 3600, COMPLAINT_INTERVAL_US = 10 * US_PER_S, STORAGE_ID_BITS = 52 };

EngineOptions engine_default_options(Store *store) {
    return (EngineOptions){.store = store,
                           .clock = &system_clock,
                           .throttle = true,
                           .physical_limit = 50 * GB,
                           .logical_limit = 20 * GB,
                           .history_retention_s = HISTORY_RETENTION_S,
                           .consistency = "Session"};
}

const EngineOptions *engine_options(const Engine *engine) {
    return &engine->options;
}

/* Nodes draw theirs at random, so that none has to ask another. They fit a JSON number. */
uint64_t engine_new_storage_id(Engine *engine) {
    if (!engine->cluster)
        return engine->next_storage_id++;
    uint64_t drawn;
    random_secure(&drawn, sizeof drawn);
    return 1 + drawn % (UINT64_C(1) << STORAGE_ID_BITS);
}

void engine_complain(Engine *engine, Slice what, const Error *error) {
    int64_t now_us = clock_steady_us(engine->options.clock);
    if ((error->status < STATUS_INTERNAL && error->status != STATUS_TIMEOUT) ||
        engine->interrupted || now_us < engine->quiet_until_us)
        return;
    engine->quiet_until_us = now_us + COMPLAINT_INTERVAL_US;
    log_write(LOG_ERROR, "Background work on %.*s failed: %s", SLICE_ARGS(what), error->message);
}

static int number_order(const void *a, const void *b) {
    return ORDER_OF(*(const uint64_t *)a, *(const uint64_t *)b);
}

static NumberList listed_storage_ids(Engine *engine, Arena *arena) {
    NumberList listed = {0};
    LIST_PUSH(arena, &listed, 0); /* Never given out. */
    ContainerList containers = containers_open_all(engine, arena);
    LIST_EACH (container, &containers)
        LIST_EACH (range, &version_of(*container)->layout.ranges)
            LIST_PUSH(arena, &listed, range->storage_id);
    containers_close(&containers);
    qsort(listed.items, listed.count, sizeof *listed.items, number_order);
    return listed;
}

/* A partition that no container lists is half of an unfinished move, or was retired by one. */
static bool erase_orphans(Engine *engine, Arena *arena, Error *error) {
    Store *store = engine->options.store;
    NumberList listed = listed_storage_ids(engine, arena), stored = {0};
    uint64_t highest = listed.items[listed.count - 1];
    if (!partitions_stored(store, arena, &stored, error))
        return false;
    LIST_EACH (id, &stored) {
        highest = MAX_OF(highest, *id);
        if (!bsearch(id, listed.items, listed.count, sizeof *id, number_order) &&
            !partition_erase(store, *id, error))
            return false;
    }
    engine->next_storage_id = highest + 1;
    return true;
}

static bool has_databases(Engine *engine, const Link *account, Arena *arena) {
    ResourceList databases;
    Error error;
    return catalog_list(engine, account, RESOURCE_DATABASE, arena, &databases, &error) &&
           databases.count;
}

static bool settle_default_account(Engine *engine, Arena *arena, Error *error) {
    const EngineOptions *options = &engine->options;
    Consistency level;
    if (!consistency_parse(slice_of(options->consistency), &level))
        return error_bad_request(error, "'%s' is not a consistency level.", options->consistency);
    ResourceWrite write = {
        JSON_OBJECT_OF(arena, {"id", json_string_of(DEFAULT_ACCOUNT)},
                       {"consistency", json_string_of(consistency_name(level))},
                       {"serverless", json_boolean(options->serverless)},
                       {"burstCapacity", json_boolean(options->burst_capacity)})};
    Link link = link_account(SLICE(DEFAULT_ACCOUNT));
    Resource account;
    if (!catalog_read(engine, &link, arena, &account, error))
        return catalog_create(engine, &(Link){0}, RESOURCE_ACCOUNT, &write, arena, &account,
                              error) ||
               error->status == STATUS_CONFLICT; /* Another node started at the same time. */
    if (account_settings(account.body).serverless != options->serverless &&
        has_databases(engine, &link, arena))
        return error_bad_request(error,
                                 "The stored account is %sserverless, and that cannot change while "
                                 "it has databases.",
                                 options->serverless ? "not " : "");
    write.body = json_merge(arena, account.body, write.body);
    return json_equal(write.body, account.body) ||
           catalog_replace(engine, &link, &write, arena, &account, error);
}

static bool run_upkeep(void *engine) {
    return upkeep_round(engine);
}

static bool run_mover(void *engine) {
    return mover_round(engine);
}

Engine *engine_open(const EngineOptions *options, Error *error) {
    Engine *engine = NEW(Engine);
    engine->options = *options;
    engine->cluster = options->cluster ? cluster_open(options->cluster) : NULL;
    tree_init(&engine->tree);
    Arena arena = {0};
    bool ok = catalog_load(engine, error) &&
              (engine->cluster || erase_orphans(engine, &arena, error)) &&
              settle_default_account(engine, &arena, error) &&
              (!engine->cluster || cluster_settle(engine, error));
    arena_free(&arena);
    if (!ok) {
        engine_close(engine);
        return NULL;
    }
    if (!options->manual_maintenance) {
        engine->upkeep = worker_start("upkeep", run_upkeep, engine);
        engine->mover = worker_start("mover", run_mover, engine);
    }
    return engine;
}

bool engine_maintain(Engine *engine) {
    bool moved = mover_round(engine);
    return upkeep_round(engine) || moved;
}

void engine_interrupt(Engine *engine) {
    engine->interrupted = true;
}

bool engine_is_interrupted(Engine *engine) {
    return engine->interrupted;
}

void engine_close(Engine *engine) {
    if (!engine)
        return;
    engine_interrupt(engine);
    worker_stop(engine->mover);
    worker_stop(engine->upkeep);
    cluster_leave(engine);
    backups_expire(engine, true);
    catalog_unload(engine);
    live_ranges_collect(engine);
    tree_destroy(&engine->tree);
    cluster_close(engine->cluster);
    free(engine);
}
