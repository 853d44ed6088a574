#include "engine/mover/duty.h"

#include "engine/mover/cut.h"
#include "engine/mover/move.h"
#include "engine/offers.h"
#include "engine/routing.h"

/* A copy of this much takes no longer than a request may. */
enum { REINDEX_AT_ONCE_BYTES = 4 * MB };

/* Each of these leaves the move's count at 0 if it finds nothing to do. */
typedef bool (*Finder)(const Container *container, Arena *arena, Move *move, Error *error);

static bool find_oversized(const Container *container, Arena *arena, Move *move, Error *error) {
    for (size_t i = 0; i < container->range_count && !move->count; i++) {
        const Range *range = &container->ranges[i];
        PartitionState state;
        Slice cut = {0};
        if (!range_is_local(range))
            continue;
        if (!partition_state(range->partition, &state, error))
            return false;
        if (state.size.bytes >= container->engine->options.physical_limit &&
            state.logical_partitions > 1 && !cut_at_median(container, range, arena, &cut, error))
            return false;
        if (cut.data)
            *move = (Move){i, 1, cut, "size"};
    }
    return true;
}

static bool find_overworked(const Container *container, Arena *arena, Move *move, Error *error) {
    (void)error;
    const Version *version = version_of(container);
    /* Not only what is pending: a raise may be granted while a merge takes a range away. */
    Throughput wanted = {container->throughput.mode,
                         MAX_OF(container->throughput.ru, version->pending_ru)};
    bool too_few = version->layout.ranges.items[0].share_ru == 0 &&
                   container->range_count < throughput_ranges_needed(wanted);
    double widest = 0;
    for (size_t i = 0; i < container->range_count; i++) {
        const Range *range = &container->ranges[i];
        if (!too_few && version->layout.ranges.items[i].share_ru <= RANGE_RU_MAX)
            continue;
        Slice cut = epk_midpoint(arena, &container->definition.rules.key, range->bounds);
        if (cut.data && (!move->count || cut_width(container, range) > widest)) {
            widest = cut_width(container, range);
            *move = (Move){i, 1, cut, "throughput"};
        }
    }
    /* Every node picks the same range, so no more are split than needed. */
    if (!range_is_local(&container->ranges[move->first]))
        move->count = 0;
    return true;
}

static bool find_stale_index(const Container *container, Arena *arena, Move *move, Error *error) {
    (void)arena, (void)error;
    for (size_t i = 0; i < container->range_count && !move->count; i++)
        if (json_is_defined(version_of(container)->layout.ranges.items[i].built) &&
            range_is_local(&container->ranges[i]))
            *move = (Move){i, 1, .cause = "policy"};
    return true;
}

static bool find_misplaced(const Container *container, Arena *arena, Move *move, Error *error) {
    (void)arena, (void)error;
    for (size_t i = 0; i < container->range_count && !move->count; i++) {
        const Range *range = &container->ranges[i];
        if (range_is_local(range) && range->live->wished_set != range->live->place.set)
            *move = (Move){i, 1, .cause = "placement"};
    }
    return true;
}

static bool carry_out(const Container *opened, Finder find, bool *worked, Error *error) {
    const Container *container = moves_begin(opened, error);
    if (!container)
        return false;
    Arena arena = {0};
    Move move = {0};
    Json event;
    bool ok = find(container, &arena, &move, error) &&
              (!move.count || move_run(container, &move, &arena, &event, error));
    *worked |= ok && move.count;
    moves_end(container);
    arena_free(&arena);
    return ok;
}

bool duty_next(const Container *container, bool *worked, Error *error) {
    bool splits = !container->definition.rules.key.fixed;
    return (!splits || (carry_out(container, find_oversized, worked, error) &&
                        carry_out(container, find_overworked, worked, error))) &&
           carry_out(container, find_stale_index, worked, error) &&
           carry_out(container, find_misplaced, worked, error) &&
           offer_settle(container, worked, error);
}

void duty_reindex_soon(Engine *engine, const Link *link) {
    Error error; /* The mover will meet it again, and report it. */
    const Container *container = container_open(engine, link, &error);
    Size size;
    bool worked = container && container_reindex_percent(container) < 100 &&
                  container_size(container, &size, &error) && size.bytes <= REINDEX_AT_ONCE_BYTES;
    while (worked) {
        worked = false;
        (void)!carry_out(container, find_stale_index, &worked, &error);
    }
    container_close(container);
    worker_wake(engine->mover);
}
