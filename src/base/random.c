#include "base/random.h"

#include <stdlib.h>
#include <sys/random.h>

/* SplitMix64. */
uint64_t random_next(Random *random) {
    uint64_t mixed = random->state += 0x9E3779B97F4A7C15;
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9;
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB;
    return mixed ^ mixed >> 31;
}

uint64_t random_below(Random *random, uint64_t bound) {
    assert(bound > 0);
    return random_next(random) % bound;
}

double random_fraction(Random *random) {
    return (double)(random_next(random) >> 11) * 0x1p-53;
}

void random_uuid(Random *random, char text[UUID_SIZE + 1]) {
    uint64_t with_version = (random_next(random) & ~(uint64_t)0xF000) | 0x4000;
    uint64_t with_variant = random_next(random) >> 2 | (uint64_t)1 << 63;
    uuid_format(text, with_version, with_variant);
}

Random *random_local(void) {
    static _Thread_local Random local;
    if (local.state == 0)
        random_secure(&local.state, sizeof local.state);
    return &local;
}

void random_secure(void *bytes, size_t size) {
    if (getentropy(bytes, size) != 0)
        abort();
}
