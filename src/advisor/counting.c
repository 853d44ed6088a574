#include "advisor/counting.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"

enum { DISTINCT_SLOTS = 2 * DISTINCT_EXACT_MAX };

uint64_t hash_chain(uint64_t earlier, uint64_t next) {
    return random_next(&(Random){earlier * 31 + next});
}

uint64_t hash_value(Json value) {
    if (value.type == JSON_STRING)
        return hash_chain(JSON_STRING, slice_hash(json_text(value), 0));
    uint64_t bits = value.type == JSON_BOOLEAN && value.boolean;
    if (value.type == JSON_NUMBER)
        memcpy(&bits, &value.number, sizeof bits);
    return hash_chain(hash_chain(0, json_is_nested(value) ? JSON_UNDEFINED : value.type), bits);
}

Groups groups_make(Arena *arena, const uint64_t *hashes, size_t count) {
    Groups groups = {.of = ARENA_ARRAY(arena, uint32_t, count),
                     .first = ARENA_ARRAY(arena, uint32_t, count),
                     .size = ARENA_ARRAY(arena, uint32_t, count)};
    size_t slot_count = 2 * count + 1;
    uint32_t *slots = memory_zeroed(slot_count, sizeof *slots); /* A group plus one, or 0. */
    for (size_t i = 0; i < count; i++) {
        size_t at = hashes[i] % slot_count;
        while (slots[at] && hashes[groups.first[slots[at] - 1]] != hashes[i])
            at = (at + 1) % slot_count;
        if (!slots[at]) {
            groups.first[groups.count] = (uint32_t)i;
            slots[at] = (uint32_t)++groups.count;
        }
        groups.of[i] = slots[at] - 1;
        groups.size[groups.of[i]]++;
    }
    free(slots);
    for (size_t i = 0; i < groups.count; i++) {
        groups.singles += groups.size[i] == 1;
        groups.largest = MAX_OF(groups.largest, groups.size[i]);
    }
    return groups;
}

static int compare_ranked(const void *left, const void *right) {
    const Ranked *a = left, *b = right;
    return a->value != b->value ? ORDER_OF(a->value, b->value) : ORDER_OF(a->index, b->index);
}

void ranked_sort(Ranked *ranked, size_t count) {
    qsort(ranked, count, sizeof *ranked, compare_ranked);
}

typedef struct DistinctSlot {
    uint64_t hash, count;
} DistinctSlot;

static void follow(Distinct *distinct, uint64_t hash, uint64_t count) {
    if (hash > UINT64_MAX >> distinct->level)
        return;
    size_t at = hash % DISTINCT_SLOTS;
    while (distinct->slots[at].count && distinct->slots[at].hash != hash)
        at = (at + 1) % DISTINCT_SLOTS;
    DistinctSlot *slot = &distinct->slots[at];
    distinct->held += !slot->count;
    distinct->repeats += count - !slot->count;
    *slot = (DistinctSlot){hash, slot->count + count};
}

void distinct_add(Distinct *distinct, uint64_t hash) {
    if (!distinct->slots)
        distinct->slots = memory_zeroed(DISTINCT_SLOTS, sizeof *distinct->slots);
    follow(distinct, hash, 1);
    while (distinct->held > DISTINCT_EXACT_MAX) {
        DistinctSlot *old = distinct->slots;
        *distinct =
            (Distinct){memory_zeroed(DISTINCT_SLOTS, sizeof *old), .level = distinct->level + 1};
        for (size_t i = 0; i < DISTINCT_SLOTS; i++)
            if (old[i].count)
                follow(distinct, old[i].hash, old[i].count);
        free(old);
    }
}

double distinct_count(const Distinct *distinct) {
    return ldexp((double)distinct->held, distinct->level);
}

double distinct_repeats(const Distinct *distinct) {
    return ldexp((double)distinct->repeats, distinct->level);
}

void distinct_free(Distinct *distinct) {
    free(distinct->slots);
}
