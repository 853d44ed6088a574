/* advisor/counting.h: counts equal values, which are known by their 64-bit hashes. */
#pragma once
#include "json/json.h"

/* Of a key's value: a scalar, or else undefined. */
uint64_t hash_value(Json value);
/* Of a sequence, given the hash of all but its last member. */
uint64_t hash_chain(uint64_t earlier, uint64_t next);

/* The members of an array, grouped by value. */
typedef struct {
    size_t count;
    uint32_t *of;    /* Each member's group. */
    uint32_t *first; /* Each group's first member. */
    uint32_t *size;
    size_t singles, largest; /* How many groups have one member; the most that any has. */
} Groups;

Groups groups_make(Arena *arena, const uint64_t *hashes, size_t count);

typedef struct {
    double value;
    uint32_t index;
} Ranked;

/* Ascending; ties go by index. */
void ranked_sort(Ranked *ranked, size_t count);

enum { DISTINCT_EXACT_MAX = 1 << 16 };

/* Counts a stream's values exactly, until there are too many. From then on it follows only those
 * whose hashes start with `level` zero bits, which puts its count within about 1% (Gibbons's
 * distinct sampling). A zeroed one is ready. */
typedef struct {
    struct DistinctSlot *slots;
    size_t held;
    uint64_t repeats;
    int level;
} Distinct;

void distinct_add(Distinct *distinct, uint64_t hash);
double distinct_count(const Distinct *distinct);
/* How many of the values had been added before. */
double distinct_repeats(const Distinct *distinct);
void distinct_free(Distinct *distinct);
