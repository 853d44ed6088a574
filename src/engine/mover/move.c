#include "engine/mover/move.h"

#include <math.h>

#include "base/log.h"
#include "base/map.h"
#include "engine/catalog/change.h"
#include "partition/copy.h"
#include "json/build.h"
#include "json/text.h"

enum {
    SIDES_MAX = 2,
    HISTORY_MAX = 200,
    STEPS_PER_CHECK = 8, /* Between looks at whether the copy is gaining on the writers. */
};

typedef struct {
    const Container *container;
    const Move *move;
    Arena *arena;
    Error *error;
    Partition *sources[SIDES_MAX], *targets[SIDES_MAX];
    uint64_t copied_lsns[SIDES_MAX];
    LiveRange *live[SIDES_MAX];
    EpkRange bounds[SIDES_MAX];
    size_t target_count;
} Mover;

const Container *moves_begin(const Container *opened, Error *error) {
    pthread_mutex_t *reshaping = &version_of(opened)->life->reshaping;
    pthread_mutex_lock(reshaping);
    const Container *latest = container_latest(opened, error);
    if (!latest)
        pthread_mutex_unlock(reshaping);
    return latest;
}

void moves_end(const Container *container) {
    pthread_mutex_unlock(&version_of(container)->life->reshaping);
    container_close(container);
}

static bool is_reindex(const Mover *mover) {
    return mover->move->count == mover->target_count;
}

static void open_sides(Mover *mover) {
    const Container *container = mover->container;
    const Move *move = mover->move;
    const Range *sources = &container->ranges[move->first];
    for (size_t i = 0; i < move->count; i++) {
        mover->sources[i] = sources[i].partition;
        copy_begin(mover->sources[i]);
    }
    mover->bounds[0] = mover->bounds[1] =
        (EpkRange){sources[0].bounds.min, sources[move->count - 1].bounds.max};
    mover->target_count = move->cut.data ? 2 : 1;
    if (move->cut.data)
        mover->bounds[0].max = mover->bounds[1].min = move->cut;
    for (size_t i = 0; i < mover->target_count; i++) {
        mover->live[i] = live_range_open(container, container->engine->next_storage_id++,
                                         mover->bounds[i], version_of(container)->definition,
                                         is_reindex(mover) ? sources->meter : NULL);
        mover->targets[i] = mover->live[i]->partition;
    }
}

static bool copy_once(Mover *mover, size_t source, bool *caught_up) {
    return copy_step(mover->sources[source], &mover->copied_lsns[source], mover->targets,
                     mover->target_count, caught_up, mover->error);
}

static bool may_go_on(const Mover *mover) {
    if (version_of(mover->container)->life->ended)
        return error_status(mover->error, STATUS_NOT_FOUND, "The container has been deleted.");
    return !mover->container->engine->interrupted ||
           error_status(mover->error, STATUS_UNAVAILABLE, "The server is shutting down.");
}

static bool maintain_targets(Mover *mover) {
    for (size_t i = 0; i < mover->target_count; i++)
        if (!copy_maintain(mover->targets[i], mover->error))
            return false;
    return true;
}

static bool measure_lag(Mover *mover, size_t source, uint64_t *lag) {
    PartitionState state;
    if (!partition_state(mover->sources[source], &state, mover->error))
        return false;
    *lag = state.lsn - mover->copied_lsns[source];
    if (is_reindex(mover) && state.lsn)
        version_of(mover->container)->life->reindexed_percent =
            (int)(100 * mover->copied_lsns[source] / state.lsn);
    return true;
}

/* Where writers outrun the copy, they take turns with it until it has won back what it lost. */
static bool catch_up(Mover *mover, size_t source) {
    uint64_t least_lag = UINT64_MAX, lag;
    bool caught_up = false, taking_turns = false;
    for (size_t step = 1; !caught_up; step++) {
        if (taking_turns)
            partition_hold(mover->sources[source]);
        bool ok = copy_once(mover, source, &caught_up);
        if (taking_turns)
            partition_release(mover->sources[source], false);
        if (!ok || !maintain_targets(mover) || !may_go_on(mover) ||
            !measure_lag(mover, source, &lag))
            return false;
        if (step % STEPS_PER_CHECK == 0) {
            taking_turns = lag >= least_lag;
            least_lag = MIN_OF(least_lag, lag);
        }
    }
    return true;
}

static bool catch_up_all(Mover *mover) {
    for (size_t i = 0; i < mover->move->count; i++)
        if (!catch_up(mover, i))
            return false;
    return true;
}

static bool finish_copy(Mover *mover) {
    for (size_t i = 0; i < mover->move->count; i++)
        for (bool caught_up = false; !caught_up;)
            if (!copy_once(mover, i, &caught_up))
                return false;
    for (size_t i = 0; i < mover->target_count; i++)
        if (!copy_finish(mover->sources, mover->move->count, mover->targets[i], mover->error))
            return false;
    return true;
}

static Json ancestors_of(const RangePlan *sources, size_t count, Arena *arena) {
    JsonList ids = {0};
    Map seen = {0};
    for (size_t i = 0; i < count; i++)
        JSON_EACH (parent, sources[i].parents)
            if (map_add(&seen, arena, slice_make(&parent.value.number, sizeof(double))))
                LIST_PUSH(arena, &ids, parent.value);
    for (size_t i = 0; i < count; i++)
        LIST_PUSH(arena, &ids, json_number(sources[i].id));
    return json_array(arena, ids.items, ids.count);
}

static RangePlan plan_target(const Mover *mover, size_t index, Layout *layout, Json body) {
    const RangePlan *sources = &layout->ranges.items[mover->move->first];
    RangePlan plan = sources[0];
    if (!is_reindex(mover)) {
        plan = (RangePlan){layout->next_range_id++, mover->bounds[index],
                           ancestors_of(sources, mover->move->count, mover->arena),
                           .created_s = clock_unix_s(mover->container->engine->options.clock)};
        for (size_t i = 0; i < mover->move->count; i++)
            plan.share_ru += sources[i].share_ru / (double)mover->target_count;
    }
    plan.storage_id = mover->live[index]->storage_id;
    range_plan_set_built(&plan, mover->container->definition.body, body);
    return plan;
}

static Json ids_of(const RangePlan *ranges, size_t count, Arena *arena) {
    Json ids[SIDES_MAX];
    for (size_t i = 0; i < count; i++)
        ids[i] = json_string(arena_printf(arena, "%u", ranges[i].id));
    return json_array(arena, ids, count);
}

/* Only the holder of `reshaping` changes which ranges there are, so the places still hold. */
static Json replace_ranges(const Mover *mover, Layout *layout, Json body) {
    const Move *move = mover->move;
    Arena *arena = mover->arena;
    Layout old = *layout;
    __typeof__(old.ranges) ranges = {0};
    for (size_t i = 0; i < old.ranges.count; i++) {
        for (size_t t = 0; i == move->first && t < mover->target_count; t++)
            LIST_PUSH(arena, &ranges, plan_target(mover, t, layout, body));
        if (i < move->first || i >= move->first + move->count)
            LIST_PUSH(arena, &ranges, old.ranges.items[i]);
    }
    layout->ranges = ranges;
    const char *kind = is_reindex(mover) ? "reindex" : move->cut.data ? "split" : "merge";
    Json event = JSON_OBJECT_OF(
        arena, {"kind", json_string_of(kind)}, {"cause", json_string_of(move->cause)},
        {"at", json_number((double)clock_unix_s(mover->container->engine->options.clock))},
        {"from", ids_of(&old.ranges.items[move->first], move->count, arena)},
        {"to", ids_of(&ranges.items[move->first], mover->target_count, arena)});
    if (is_reindex(mover))
        return event;
    layout->version++;
    LIST_PUSH(arena, &layout->history, event);
    if (layout->history.count > HISTORY_MAX)
        layout->history = (JsonList){layout->history.items + 1, HISTORY_MAX, HISTORY_MAX};
    return event;
}

static bool adopt(Mover *mover, CatalogChange *change, Json *event) {
    Node *node = container_node(mover->container, mover->error);
    if (!node)
        return false;
    Record record = node->record;
    Layout layout = layout_decode(mover->arena, record.layout);
    *event = replace_ranges(mover, &layout, record.body);
    record.layout = layout_encode(mover->arena, &layout);
    change->adopted = mover->live;
    change->adopted_count = mover->target_count;
    change_set(change, node, &record);
    return change_commit(change, mover->error);
}

static bool switch_over(Mover *mover, Json *event) {
    Engine *engine = mover->container->engine;
    CatalogChange change = change_begin(engine, mover->arena);
    int64_t started_us = clock_steady_us(engine->options.clock);
    for (size_t i = 0; i < mover->move->count; i++)
        partition_hold(mover->sources[i]);
    bool ok = finish_copy(mover) && adopt(mover, &change, event);
    for (size_t i = 0; i < mover->move->count; i++)
        partition_release(mover->sources[i], ok);
    change_end(&change);
    double held_ms = (double)(clock_steady_us(engine->options.clock) - started_us) / US_PER_MS;
    if (ok)
        *event =
            json_with(mover->arena, *event, SLICE("heldMs"), json_number(round(held_ms * 10) / 10));
    return ok;
}

/* So that the sync which writers wait for has little left to write. */
static bool sync_copy(const Mover *mover) {
    StoreBatch nothing = {mover->arena};
    return store_commit(mover->container->engine->options.store, &nothing, STORE_SYNCED,
                        mover->error);
}

bool move_run(const Container *container, const Move *move, Arena *arena, Json *event,
              Error *error) {
    assert(move->count >= 1 && move->count <= SIDES_MAX);
    Mover mover = {container, move, arena, error};
    open_sides(&mover);
    bool ok = catch_up_all(&mover) && sync_copy(&mover) && catch_up_all(&mover) &&
              switch_over(&mover, event);
    version_of(container)->life->reindexed_percent = 0;
    for (size_t i = 0; i < mover.target_count; i++) {
        if (!ok)
            mover.live[i]->doomed = true;
        live_range_release(mover.live[i]);
    }
    if (ok)
        log_write(is_reindex(&mover) ? LOG_DEBUG : LOG_INFO, "%.*s: %s",
                  SLICE_ARGS(container->name_path), json_to_text(arena, *event).data);
    return ok;
}
