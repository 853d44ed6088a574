/* base/slice.h: borrowed bytes, with no terminator. A zeroed slice is empty, and its NULL `data`
 * also serves to mean "absent". */
#pragma once
#include <string.h>

#include "base/macros.h"

typedef struct {
    const char *data;
    size_t size;
} Slice;

#define SLICE_INIT(literal)                                                                        \
    { "" literal, sizeof(literal) - 1 }
#define SLICE(literal) ((Slice)SLICE_INIT(literal))
/* The arguments for "%.*s". */
#define SLICE_ARGS(slice) (int)(slice).size, (slice).data ? (slice).data : ""

static inline Slice slice_make(const void *data, size_t size) {
    return (Slice){(const char *)data, size};
}

/* Accepts NULL. */
static inline Slice slice_of(const char *text) {
    return slice_make(text, text ? strlen(text) : 0);
}

/* memcmp may not be given an empty slice's NULL. */
static inline int slice_compare_heads(Slice a, Slice b, size_t size) {
    assert(!size || (a.data && b.data));
    return size ? memcmp(a.data, b.data, size) : 0;
}

static inline bool slice_equal(Slice a, Slice b) {
    return a.size == b.size && slice_compare_heads(a, b, a.size) == 0;
}

/* Byte order; a prefix sorts first. */
static inline int slice_compare(Slice a, Slice b) {
    int order = slice_compare_heads(a, b, MIN_OF(a.size, b.size));
    return order ? order : ORDER_OF(a.size, b.size);
}

/* Both stop at the slice's end. */
static inline Slice slice_head(Slice slice, size_t size) {
    return slice_make(slice.data, MIN_OF(size, slice.size));
}
static inline Slice slice_skip(Slice slice, size_t size) {
    size = MIN_OF(size, slice.size);
    return size ? slice_make(slice.data + size, slice.size - size) : slice;
}

static inline bool slice_starts_with(Slice slice, Slice prefix) {
    return slice_equal(slice_head(slice, prefix.size), prefix);
}

static inline bool slice_is(Slice slice, const char *text) {
    return slice_equal(slice, slice_of(text));
}

bool slice_is_nocase(Slice slice, const char *ascii);
bool slice_ends_with(Slice slice, Slice suffix);
bool slice_contains(Slice slice, Slice part);
Slice slice_trim(Slice slice);

/* Returns what precedes the first `separator`, or everything, and leaves what follows in *rest. */
Slice slice_cut(Slice *rest, char separator);

/* Takes only an optional minus sign and decimal digits that fit. */
MUST_USE bool slice_to_int(Slice slice, int64_t *value);

/* The same in every process, so it may be stored. Tables fed by users need a secret `seed`. */
uint64_t slice_hash(Slice slice, uint64_t seed);
