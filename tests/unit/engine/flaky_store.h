/* A store in memory that fails and crashes on cue. For one thread. */
#pragma once
#include "base/random.h"
#include "store/store.h"

typedef struct {
    Random *random;
    /* The chance that a call fails. A commit that fails has been applied half of the time. */
    double failure_rate;
    /* Commits until the power goes, or negative for never. From then on every commit fails. */
    int commits_left;
    size_t failures;
} Faults;

/* Borrows `faults`. */
MUST_USE Store *flaky_store_open(Faults *faults);
/* Closes `store`, and gives what a restart finds: all that was synced, and a prefix of the rest. */
MUST_USE Store *flaky_store_crash(Store *store);
