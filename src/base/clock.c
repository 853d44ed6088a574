#include "base/clock.h"

#include <time.h>

static int64_t read_us(clockid_t which) {
    struct timespec now;
    clock_gettime(which, &now);
    return (int64_t)now.tv_sec * US_PER_S + now.tv_nsec / 1000;
}

static int64_t system_unix_us(const Clock *clock) {
    (void)clock;
    return read_us(CLOCK_REALTIME);
}

static int64_t system_steady_us(const Clock *clock) {
    (void)clock;
    return read_us(CLOCK_BOOTTIME); /* It counts time asleep, as a lease must. */
}

const Clock system_clock = {.unix_us = system_unix_us, .steady_us = system_steady_us};
