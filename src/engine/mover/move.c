#include "engine/mover/move.h"

#include <math.h>

#include "base/log.h"
#include "base/map.h"
#include "engine/catalog/change.h"
#include "engine/cluster/placement.h"
#include "engine/cluster/state.h"
#include "engine/routing.h"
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
    RangePlan plans[SIDES_MAX]; /* The targets' bounds, storage and places. */
    size_t target_count;
    bool in_doubt; /* Whether the catalog took the targets is unknown. */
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

/* It keeps its id, and clients see no change. */
static bool is_rebuild(const Mover *mover) {
    return mover->move->count == mover->target_count;
}

static const Range *source_range(const Mover *mover, size_t index) {
    return &mover->container->ranges[mover->move->first + index];
}

/* The targets stay with this node until the steward sees a reason to pass them on. */
static void place_targets(Mover *mover) {
    Engine *engine = mover->container->engine;
    const Move *move = mover->move;
    const LiveRange *first = source_range(mover, 0)->live;
    uint64_t term =
        MAX_OF(first->place.term, source_range(mover, move->count - 1)->live->place.term);
    uint32_t sets[SIDES_MAX] = {first->wished_set};
    if (!is_rebuild(mover)) {
        pthread_rwlock_rdlock(&engine->tree.reading);
        placement_choose_sets(engine, &version_of(mover->container)->layout, move->first,
                              move->count, sets, mover->target_count, mover->arena);
        pthread_rwlock_unlock(&engine->tree.reading);
    }
    for (size_t i = 0; i < mover->target_count; i++)
        mover->plans[i].place = (Place){sets[i], first->place.owner, term};
}

static void open_sides(Mover *mover) {
    const Container *container = mover->container;
    const Move *move = mover->move;
    RangePlan *plans = mover->plans;
    for (size_t i = 0; i < move->count; i++) {
        mover->sources[i] = source_range(mover, i)->partition;
        copy_begin(mover->sources[i]);
    }
    plans[0].bounds = plans[1].bounds = (EpkRange){
        source_range(mover, 0)->bounds.min, source_range(mover, move->count - 1)->bounds.max};
    mover->target_count = move->cut.data ? 2 : 1;
    if (move->cut.data)
        plans[0].bounds.max = plans[1].bounds.min = move->cut;
    if (container->engine->cluster)
        place_targets(mover);
    for (size_t i = 0; i < mover->target_count; i++) {
        plans[i].storage_id = engine_new_storage_id(container->engine);
        mover->live[i] = live_range_open(container, &plans[i], version_of(container)->definition,
                                         is_rebuild(mover) ? source_range(mover, 0)->meter : NULL);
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
    if (!range_require_local(source_range(mover, 0), mover->error))
        return false;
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
    if (is_rebuild(mover) && state.lsn)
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

static bool note_first_version(Mover *mover, size_t target) {
    LiveRange *live = mover->live[target];
    View *view = partition_view(live->partition, mover->error);
    if (!view)
        return false;
    live->place.first_version = leased_store_ticket(live->store, view_snapshot(view)).version;
    view_close(view);
    return true;
}

static bool finish_copy(Mover *mover) {
    for (size_t i = 0; i < mover->move->count; i++)
        for (bool caught_up = false; !caught_up;)
            if (!copy_once(mover, i, &caught_up))
                return false;
    for (size_t i = 0; i < mover->target_count; i++)
        if (!copy_finish(mover->sources, mover->move->count, mover->targets[i], mover->error) ||
            (mover->container->engine->cluster && !note_first_version(mover, i)))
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

static RangePlan plan_target(const Mover *mover, const RangePlan *sources, size_t index,
                             Layout *layout, Json body) {
    RangePlan plan = sources[0];
    if (!is_rebuild(mover)) {
        plan = (RangePlan){layout->next_range_id++, mover->plans[index].bounds,
                           ancestors_of(sources, mover->move->count, mover->arena),
                           .created_s = clock_unix_s(mover->container->engine->options.clock)};
        for (size_t i = 0; i < mover->move->count; i++)
            plan.share_ru += sources[i].share_ru / (double)mover->target_count;
    }
    plan.storage_id = mover->live[index]->storage_id;
    plan.place = mover->live[index]->place;
    range_plan_set_built(&plan, mover->container->definition.body, body);
    return plan;
}

static Json ids_of(const RangePlan *ranges, size_t count, Arena *arena) {
    Json ids[SIDES_MAX];
    for (size_t i = 0; i < count; i++)
        ids[i] = json_string(arena_printf(arena, "%u", ranges[i].id));
    return json_array(arena, ids, count);
}

static const char *kind_of(const Mover *mover) {
    if (!is_rebuild(mover))
        return mover->move->cut.data ? "split" : "merge";
    return mover->plans[0].place.set == source_range(mover, 0)->live->place.set ? "reindex"
                                                                                : "move";
}

static Json replace_ranges(const Mover *mover, size_t first, Layout *layout, Json body) {
    const Move *move = mover->move;
    Arena *arena = mover->arena;
    Layout old = *layout;
    __typeof__(old.ranges) ranges = {0};
    for (size_t i = 0; i < old.ranges.count; i++) {
        for (size_t t = 0; i == first && t < mover->target_count; t++)
            LIST_PUSH(arena, &ranges,
                      plan_target(mover, &old.ranges.items[first], t, layout, body));
        if (i < first || i >= first + move->count)
            LIST_PUSH(arena, &ranges, old.ranges.items[i]);
    }
    assert(ranges.items);
    layout->ranges = ranges;

    Json event = JSON_OBJECT_OF(
        arena, {"kind", json_string_of(kind_of(mover))}, {"cause", json_string_of(move->cause)},
        {"at", json_number((double)clock_unix_s(mover->container->engine->options.clock))},
        {"from", ids_of(&old.ranges.items[first], move->count, arena)},
        {"to", ids_of(&ranges.items[first], mover->target_count, arena)});
    if (is_rebuild(mover))
        return event;
    layout->version++;
    LIST_PUSH(arena, &layout->history, event);
    if (layout->history.count > HISTORY_MAX)
        layout->history = (JsonList){layout->history.items + 1, HISTORY_MAX, HISTORY_MAX};
    return event;
}

/* Other nodes may have reshaped other ranges meanwhile, or taken these from one that seemed dead.
 */
static bool find_sources(const Mover *mover, const Layout *layout, size_t *first) {
    for (size_t i = mover->move->count; i-- > 0;) {
        const LiveRange *live = source_range(mover, i)->live;
        const RangePlan *plan = layout_find(layout, live->storage_id);
        if (!plan || plan->place.term != live->place.term || !live_range_is_local(live))
            return error_moving(mover->error, 0);
        *first = (size_t)(plan - layout->ranges.items);
    }
    return true;
}

static bool adopt(Mover *mover, CatalogChange *change, Json *event) {
    Node *node = container_node(mover->container, mover->error);
    if (!node)
        return false;
    Layout layout = layout_decode(mover->arena, node->record.layout);
    size_t first = 0;
    if (!find_sources(mover, &layout, &first))
        return false;
    *event = replace_ranges(mover, first, &layout, node->record.body);
    change->adopted = mover->live;
    change->adopted_count = mover->target_count;
    change_set_layout(change, node, &layout);
    return change_commit(change, mover->error);
}

static bool switch_over(Mover *mover, Json *event) {
    Engine *engine = mover->container->engine;
    int64_t started_us = clock_steady_us(engine->options.clock);
    for (size_t i = 0; i < mover->move->count; i++)
        partition_hold(mover->sources[i]);
    /* The catalog is not kept locked for the copy, since a node's lease waits on that lock. */
    bool ok = finish_copy(mover);
    CatalogChange change = change_begin(engine, mover->arena);
    change.only_routing = is_rebuild(mover);
    ok = ok && adopt(mover, &change, event);
    while (change_again(&change))
        ok = adopt(mover, &change, event);
    /* Neither side may be written until it is known which one the catalog lists. */
    if ((mover->in_doubt = change.in_doubt))
        cluster_abdicate(engine);
    for (size_t i = 0; i < mover->move->count; i++)
        partition_release(mover->sources[i], ok || mover->in_doubt);
    double held_ms = (double)(clock_steady_us(engine->options.clock) - started_us) / US_PER_MS;
    change_end(&change);
    if (ok)
        *event =
            json_with(mover->arena, *event, SLICE("heldMs"), json_number(round(held_ms * 10) / 10));
    return ok;
}

/* So that the sync which writers wait for has little left to write. */
static bool sync_copy(const Mover *mover) {
    StoreBatch nothing = {mover->arena};
    const Engine *engine = mover->container->engine;
    return engine->cluster ||
           store_commit(engine->options.store, &nothing, STORE_SYNCED, mover->error);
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
        if (!ok && !mover.in_doubt)
            mover.live[i]->doomed = true;
        live_range_release(mover.live[i]);
    }
    if (ok)
        log_write(is_rebuild(&mover) ? LOG_DEBUG : LOG_INFO, "%.*s: %s",
                  SLICE_ARGS(container->name_path), json_to_text(arena, *event).data);
    return ok;
}
