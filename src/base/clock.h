/* base/clock.h: time is injected, so that tests and the simulation can move it. */
#pragma once
#include "base/macros.h"

enum { US_PER_MS = 1000, US_PER_S = 1000000 };

typedef struct Clock Clock;
struct Clock {
    int64_t (*unix_us)(const Clock *clock);   /* Wall time; it may jump. */
    int64_t (*steady_us)(const Clock *clock); /* Never goes back; for durations. */
};

extern const Clock system_clock;

static inline int64_t clock_unix_us(const Clock *clock) {
    return clock->unix_us(clock);
}
static inline int64_t clock_unix_s(const Clock *clock) {
    return clock->unix_us(clock) / US_PER_S;
}
static inline int64_t clock_steady_us(const Clock *clock) {
    return clock->steady_us(clock);
}
