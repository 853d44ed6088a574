/* partition/rules.h: what a physical partition derives from each item. They hold for its whole
 * life: to change them, the mover builds another. */
#pragma once
#include "partition/index/policy.h"
#include "partition/key.h"

typedef LIST(JsonPath) UniqueKey;

typedef struct {
    KeyDefinition key;
    const IndexPolicy *index;
    LIST(UniqueKey) unique_keys;
    /* Gives an object of the item's computed properties. NULL if the container has none. */
    Json (*compute)(const void *context, Arena *arena, Json body);
    const void *compute_context;
} PartitionRules;
