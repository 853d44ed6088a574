/* base/memory.h: heap allocation that never returns NULL. Every input is bounded before it is
 * allocated for, so exhaustion is the machine's failure and stops the process. Release with free.
 */
#pragma once
#include <stdlib.h>

#include "base/macros.h"

MUST_USE __attribute__((returns_nonnull)) void *memory_zeroed(size_t count, size_t size);
MUST_USE __attribute__((returns_nonnull)) void *memory_resize(void *old, size_t size);

#define NEW(Type) ((Type *)memory_zeroed(1, sizeof(Type)))
