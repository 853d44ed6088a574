/* base/map.h: a hash map from bytes to pointers, in an arena. A zeroed map is empty. Entries stay
 * in the order they were added, and are never removed. */
#pragma once
#include "base/arena.h"

typedef struct {
    Slice key;
    void *value;
    uint64_t hash;
} MapEntry;

typedef struct {
    LIST(MapEntry) entries;
    uint32_t *slots; /* An entry's index plus one, or 0. */
    size_t slot_count;
    uint64_t seed;
} Map;

/* NULL if absent. An entry's address holds until the next one is added. */
MapEntry *map_find(const Map *map, Slice key);
void *map_get(const Map *map, Slice key);

/* Finds the entry, or adds one with a copy of `key` and a NULL value. */
MapEntry *map_entry(Map *map, Arena *arena, Slice key);

/* Uses the map as a set: true if `key` is new. */
bool map_add(Map *map, Arena *arena, Slice key);
