/* An engine with one container, keyed by /pk, that does background work only when told to. */
#pragma once
#include "engine/items.h"
#include "support/check.h"

typedef struct {
    Engine *engine;
    Link link;
    Arena arena; /* Holds every result. */
} Fixture;

/* Opens the engine. The container is made from `definition`, unless it is there already. */
MUST_USE bool fixture_open(Fixture *fixture, EngineOptions options, const char *definition,
                           Error *error);
void fixture_close(Fixture *fixture);

const PartitionKey *fixture_key(Fixture *fixture, const Container *container, int value);

/* Every visible item of every range. Fails the test if one lies in a range that is not its own, or
 * if a range's counters or index disagree with its items. */
JsonList fixture_items(Fixture *fixture);

/* Fails the test unless the store holds no more partitions than the container has ranges. */
void fixture_check_no_orphans(Fixture *fixture);
