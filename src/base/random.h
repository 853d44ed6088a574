/* base/random.h: a quick generator that replays from its seed, and the system's secure one. */
#pragma once
#include "base/encoding.h"

/* Any state is a good seed. Not for secrets. */
typedef struct {
    uint64_t state;
} Random;

uint64_t random_next(Random *random);
uint64_t random_below(Random *random, uint64_t bound);
/* From 0 up to, but not including, 1. */
double random_fraction(Random *random);
void random_uuid(Random *random, char text[UUID_SIZE + 1]);

/* This thread's generator, seeded by the system. */
Random *random_local(void);

void random_secure(void *bytes, size_t size);
