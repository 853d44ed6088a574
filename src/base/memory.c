#include "base/memory.h"

#include <stdio.h>

static void *checked(void *memory) {
    if (!memory) {
        fputs("orrery: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *memory_zeroed(size_t count, size_t size) {
    return checked(calloc(count ? count : 1, size));
}

void *memory_resize(void *old, size_t size) {
    return checked(realloc(old, size ? size : 1));
}
