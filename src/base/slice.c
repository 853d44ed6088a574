#include "base/slice.h"

#include <ctype.h>
#include <strings.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

bool slice_is_nocase(Slice slice, const char *ascii) {
    return slice.size == strlen(ascii) &&
           (slice.size == 0 || strncasecmp(slice.data, ascii, slice.size) == 0);
}

bool slice_ends_with(Slice slice, Slice suffix) {
    return slice.size >= suffix.size &&
           slice_equal(slice_skip(slice, slice.size - suffix.size), suffix);
}

bool slice_contains(Slice slice, Slice part) {
    return part.size == 0 ||
           (slice.size >= part.size && memmem(slice.data, slice.size, part.data, part.size));
}

Slice slice_trim(Slice slice) {
    while (slice.size && isspace((unsigned char)slice.data[0]))
        slice = slice_skip(slice, 1);
    while (slice.size && isspace((unsigned char)slice.data[slice.size - 1]))
        slice.size--;
    return slice;
}

Slice slice_cut(Slice *rest, char separator) {
    const char *found = rest->size ? memchr(rest->data, separator, rest->size) : NULL;
    Slice head = found ? slice_head(*rest, (size_t)(found - rest->data)) : *rest;
    *rest = slice_skip(*rest, head.size + 1);
    return head;
}

bool slice_to_int(Slice slice, int64_t *value) {
    bool negative = slice_starts_with(slice, SLICE("-"));
    Slice digits = slice_skip(slice, negative);
    int64_t total = 0;
    for (size_t i = 0; i < digits.size; i++) {
        int digit = digits.data[i] - '0';
        if (digit < 0 || digit > 9 || __builtin_mul_overflow(total, 10, &total) ||
            __builtin_add_overflow(total, negative ? -digit : digit, &total))
            return false;
    }
    if (digits.size)
        *value = total;
    return digits.size > 0;
}

uint64_t slice_hash(Slice slice, uint64_t seed) {
    return XXH3_64bits_withSeed(slice.data ? slice.data : "", slice.size, seed);
}
