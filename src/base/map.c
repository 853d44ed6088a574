#include "base/map.h"

#include "base/random.h"

static uint32_t *find_slot(const Map *map, Slice key, uint64_t hash) {
    for (size_t at = hash;; at++) {
        uint32_t *slot = &map->slots[at & (map->slot_count - 1)];
        if (*slot == 0)
            return slot;
        const MapEntry *entry = &map->entries.items[*slot - 1];
        if (entry->hash == hash && slice_equal(entry->key, key))
            return slot;
    }
}

static void grow(Map *map, Arena *arena) {
    if (map->slot_count == 0)
        map->seed = random_next(random_local());
    map->slot_count = MAX_OF(map->slot_count * 2, 16);
    map->slots = ARENA_ARRAY(arena, uint32_t, map->slot_count);
    for (size_t i = 0; i < map->entries.count; i++)
        *find_slot(map, map->entries.items[i].key, map->entries.items[i].hash) = (uint32_t)i + 1;
}

MapEntry *map_find(const Map *map, Slice key) {
    uint32_t slot = map->slot_count ? *find_slot(map, key, slice_hash(key, map->seed)) : 0;
    return slot ? &map->entries.items[slot - 1] : NULL;
}

void *map_get(const Map *map, Slice key) {
    const MapEntry *entry = map_find(map, key);
    return entry ? entry->value : NULL;
}

MapEntry *map_entry(Map *map, Arena *arena, Slice key) {
    if (map->entries.count * 2 >= map->slot_count)
        grow(map, arena);
    uint64_t hash = slice_hash(key, map->seed);
    uint32_t *slot = find_slot(map, key, hash);
    if (*slot == 0) {
        LIST_PUSH(arena, &map->entries, (MapEntry){.key = arena_copy(arena, key), .hash = hash});
        *slot = (uint32_t)map->entries.count;
    }
    return &map->entries.items[*slot - 1];
}

bool map_add(Map *map, Arena *arena, Slice key) {
    size_t count_before = map->entries.count;
    (void)map_entry(map, arena, key);
    return map->entries.count > count_before;
}
