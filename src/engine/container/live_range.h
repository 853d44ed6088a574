/* engine/container/live_range.h: an open physical partition, shared by every version of its
 * container that lists it. */
#pragma once
#include "engine/container.h"
#include "engine/state.h"

/* A parsed definition, which partitions borrow their rules from. */
typedef struct {
    atomic_size_t references;
    Arena arena;
    ContainerDefinition parsed;
} SharedDefinition;

/* Copies `body`. NULL on failure. */
MUST_USE SharedDefinition *shared_definition_parse(Json body, Error *error);
SharedDefinition *shared_definition_retain(SharedDefinition *definition);
/* Accepts NULL. */
void shared_definition_release(SharedDefinition *definition);

struct LiveRange {
    atomic_size_t references;
    Engine *engine;
    uint64_t storage_id;
    Arena arena;
    SharedDefinition *built;
    Partition *partition;
    Meter *meter;
    KeyWatch *watch;
    atomic_bool doomed; /* No layout lists it, so its rows go when it is closed. */
    LiveRange *next_released;
};

/* `meter` is carried on, unless it is NULL. */
MUST_USE LiveRange *live_range_open(const Container *container, uint64_t storage_id,
                                    EpkRange bounds, SharedDefinition *built, Meter *meter);
LiveRange *live_range_retain(LiveRange *range);
/* Never waits. */
void live_range_release(LiveRange *range);

/* Closes the ranges that have been released, and erases the doomed. True if there were any. */
bool live_ranges_collect(Engine *engine);
