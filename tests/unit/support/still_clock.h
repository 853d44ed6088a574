/* A clock that moves only when a test moves it. */
#pragma once
#include "base/clock.h"

typedef struct {
    Clock clock;
    _Atomic int64_t now_us;
} StillClock;

static inline int64_t still_clock_read(const Clock *clock) {
    return ((const StillClock *)clock)->now_us;
}

/* It starts on a whole minute. */
#define STILL_CLOCK                                                                                \
    { {still_clock_read, still_clock_read}, INT64_C(1800000000) * US_PER_S }

static inline void still_clock_pass_ms(StillClock *clock, int64_t ms) {
    clock->now_us += ms * US_PER_MS;
}
