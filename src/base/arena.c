#include "base/arena.h"

#include <stdio.h>

#include "base/memory.h"

enum { BLOCK_SIZE_MIN = 4 * KB, BLOCK_SIZE_MAX = MB, BLOCK_SIZE_KEPT = 64 * KB };

struct ArenaBlock {
    ArenaBlock *previous;
    size_t size;
    char bytes[];
};

/* AddressSanitizer is told what is allocated, and a gap lets it see an overrun. */
#ifdef ORRERY_ASAN
#include <sanitizer/asan_interface.h>
enum { GAP_SIZE = 8 };
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
enum { GAP_SIZE = 0 };
#endif

static size_t aligned(size_t size) {
    return (size + GAP_SIZE + 7) & ~(size_t)7;
}

static void use_block(Arena *arena, ArenaBlock *block) {
    block->previous = arena->blocks;
    arena->blocks = block;
    arena->next = block->bytes;
    arena->end = block->bytes + block->size;
    arena->reserved_bytes += block->size;
    ASAN_POISON_MEMORY_REGION(block->bytes, block->size);
}

void *arena_alloc(Arena *arena, size_t wanted) {
    size_t size = aligned(wanted);
    if (!arena->next || size > (size_t)(arena->end - arena->next)) {
        size_t usual = MIN_OF(MAX_OF(arena->reserved_bytes, BLOCK_SIZE_MIN), BLOCK_SIZE_MAX);
        size_t block_size = MAX_OF(size, usual);
        ArenaBlock *block = memory_resize(NULL, sizeof *block + block_size);
        block->size = block_size;
        use_block(arena, block);
    }
    void *memory = arena->next;
    arena->next += size;
    ASAN_UNPOISON_MEMORY_REGION(memory, wanted);
    return memory;
}

void *arena_zeroed(Arena *arena, size_t count, size_t size) {
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        abort();
    return memset(arena_alloc(arena, total), 0, total);
}

void *arena_grow(Arena *arena, void *old, size_t old_size, size_t new_size) {
    char *start = old;
    if (start && start + aligned(old_size) == arena->next &&
        aligned(new_size) <= (size_t)(arena->end - start)) {
        arena->next = start + aligned(new_size);
        ASAN_UNPOISON_MEMORY_REGION(old, new_size);
        return old;
    }
    void *moved = arena_alloc(arena, new_size);
    return old ? memcpy(moved, old, MIN_OF(old_size, new_size)) : moved;
}

Slice arena_copy(Arena *arena, Slice slice) {
    char *copy = arena_alloc(arena, slice.size + 1);
    if (slice.size)
        memcpy(copy, slice.data, slice.size);
    copy[slice.size] = '\0';
    return slice_make(copy, slice.size);
}

Slice arena_printf(Arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = arena_alloc(arena, size + 1);
    va_start(arguments, format);
    vsnprintf(text, size + 1, format, arguments);
    va_end(arguments);
    return slice_make(text, size);
}

void arena_reset(Arena *arena) {
    ArenaBlock *kept = NULL;
    for (ArenaBlock *block = arena->blocks, *previous; block; block = previous) {
        previous = block->previous;
        if (!kept && block->size <= BLOCK_SIZE_KEPT)
            kept = block;
        else
            free(block);
    }
    *arena = (Arena){0};
    if (kept)
        use_block(arena, kept);
}

void arena_free(Arena *arena) {
    arena_reset(arena);
    free(arena->blocks);
    *arena = (Arena){0};
}

void *list_grow(Arena *arena, void *items, size_t *capacity, size_t item_size) {
    size_t old_size = *capacity * item_size;
    *capacity = MAX_OF(*capacity * 2, 4);
    return arena_grow(arena, items, old_size, *capacity * item_size);
}
