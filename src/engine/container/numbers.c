#include "engine/container/numbers.h"

#include "engine/cluster/state.h"
#include "engine/container/life.h"
#include "engine/routing.h"

enum { BLOCK_SIZE = 1 << 16 };

static bool find_highest(const Container *container, uint64_t *highest, Error *error) {
    for (size_t i = 0; i < container->range_count; i++) {
        PartitionState state;
        if (!range_state(&container->ranges[i], &state, error))
            return false;
        *highest = MAX_OF(*highest, state.number_max);
    }
    return true;
}

static bool refill(const Container *container, Numbers *numbers, uint64_t highest, Error *error) {
    const Cluster *cluster = container->engine->cluster;
    /* A cluster's counter is above every number in use, so no other set has to be up. */
    if (!cluster && !numbers->end && !find_highest(container, &highest, error))
        return false;
    uint64_t start = highest + 1;
    if (cluster &&
        !registry_take_numbers(cluster_first_set(cluster), highest, BLOCK_SIZE, &start, error)) {
        error->status = STATUS_UNAVAILABLE; /* Whatever became of the block, no item was written. */
        return false;
    }
    numbers->next = start;
    numbers->end = cluster ? start + BLOCK_SIZE : UINT64_MAX;
    return true;
}

bool numbers_take(const Container *container, const View *view, uint64_t *number, Error *error) {
    Numbers *numbers = &version_of(container)->life->numbers;
    /* A range that another node has written to may be ahead of this one's block. */
    uint64_t highest = view_state(view)->number_max;
    pthread_mutex_lock(&numbers->lock);
    bool ok = (numbers->next > highest && numbers->next < numbers->end) ||
              refill(container, numbers, highest, error);
    if (ok)
        *number = numbers->next++;
    pthread_mutex_unlock(&numbers->lock);
    return ok;
}
