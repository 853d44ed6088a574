/* engine/throughput.h: the service's rules for provisioned throughput, as pure functions. */
#pragma once
#include "base/error.h"

enum { RANGE_RU_MAX = 10000, SERVERLESS_RANGE_RU = 5000, SHARING_CONTAINERS_MAX = 25 };
enum { THROUGHPUT_RU_MAX = 1000000 };

typedef enum { THROUGHPUT_NONE, THROUGHPUT_MANUAL, THROUGHPUT_AUTOSCALE } ThroughputMode;

typedef struct {
    ThroughputMode mode;
    double ru; /* Per second; under autoscale, the maximum. */
} Throughput;

/* What the lowest allowed setting depends on. */
typedef struct {
    uint64_t stored_bytes;
    double highest_ru; /* Ever set. */
    bool shared;       /* It is a database's. */
    size_t sharing_containers;
    bool older_shared_minimum;
    bool fixed; /* It is a fixed container's, which has one range for ever. */
} ThroughputUse;

double throughput_minimum(ThroughputMode mode, const ThroughputUse *use);
/* Refuses a value off its step, under the minimum or over the maximum, and says what would do. */
MUST_USE bool throughput_check(Throughput wanted, const ThroughputUse *use, Error *error);
/* The setting after a switch to the other mode. */
Throughput throughput_migrated(Throughput current, const ThroughputUse *use);

size_t throughput_ranges_at_creation(Throughput throughput, bool shared);
/* The fewest ranges that can serve it. */
size_t throughput_ranges_needed(Throughput throughput);
