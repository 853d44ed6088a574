/* engine/container/numbers.h: item numbers. They are unique in the whole container, so that ranges
 * can merge, and within a range each is above all that went before. */
#pragma once
#include <pthread.h>

#include "engine/container.h"

/* A zeroed one is ready. */
typedef struct {
    pthread_mutex_t lock;
    uint64_t next, end; /* In a cluster, the block that this node has taken. */
} Numbers;

/* `view` is of the range that the item is for. */
MUST_USE bool numbers_take(const Container *container, const View *view, uint64_t *number,
                           Error *error);
