/* base/arena.h: memory that is freed all at once. A zeroed arena is ready. One thread at a time. */
#pragma once
#include <stdarg.h>

#include "base/slice.h"

typedef struct ArenaBlock ArenaBlock;

typedef struct {
    ArenaBlock *blocks;
    char *next, *end;
    size_t reserved_bytes; /* Taken from the heap; what memory limits are checked against. */
} Arena;

#define ARENA_RESULT MUST_USE __attribute__((returns_nonnull))

/* Aligned to 8 bytes. */
ARENA_RESULT void *arena_alloc(Arena *arena, size_t size);
ARENA_RESULT void *arena_zeroed(Arena *arena, size_t count, size_t size);
/* Extends the latest allocation in place where it can, and otherwise copies. */
ARENA_RESULT void *arena_grow(Arena *arena, void *old, size_t old_size, size_t new_size);

/* The results of these are followed by a NUL, so `data` is also a C string. */
Slice arena_copy(Arena *arena, Slice slice);
PRINTF_LIKE(2, 3) Slice arena_printf(Arena *arena, const char *format, ...);

/* Forgets every allocation, but keeps one small block for the next use. */
void arena_reset(Arena *arena);
void arena_free(Arena *arena);

#define ARENA_NEW(arena, Type) ((Type *)arena_zeroed(arena, 1, sizeof(Type)))
#define ARENA_ARRAY(arena, Type, count) ((Type *)arena_zeroed(arena, count, sizeof(Type)))

/* A growing array in an arena. A zeroed list is empty. Pushing may move the items. */
#define LIST(Type)                                                                                 \
    struct {                                                                                       \
        Type *items; /* NOLINT(bugprone-macro-parentheses) */                                      \
        size_t count, capacity;                                                                    \
    }
#define LIST_PUSH(arena, list, ...)                                                                \
    do {                                                                                           \
        __typeof__(*(list)->items) pushed_ = __VA_ARGS__;                                          \
        if ((list)->count == (list)->capacity)                                                     \
            (list)->items = list_grow(arena, (list)->items, &(list)->capacity, sizeof pushed_);    \
        (list)->items[(list)->count++] = pushed_;                                                  \
    } while (0)
/* Declares `item` as a pointer to each in turn. */
#define LIST_EACH(item, list)                                                                      \
    for (__typeof__(*(list)->items) *(item) = (list)->items;                                       \
         (list)->count && (item) < (list)->items + (list)->count; (item)++)

ARENA_RESULT void *list_grow(Arena *arena, void *items, size_t *capacity, size_t item_size);

typedef LIST(Slice) SliceList;
