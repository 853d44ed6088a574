/* base/buffer.h: bytes that grow. A zeroed buffer lives on the heap until buffer_free; one made by
 * buffer_in lives in that arena. Growing may move the bytes. */
#pragma once
#include "base/arena.h"

typedef struct {
    char *data;
    size_t size, capacity;
    Arena *arena;
} Buffer;

static inline Buffer buffer_in(Arena *arena) {
    return (Buffer){NULL, 0, 0, arena};
}

static inline Slice buffer_slice(const Buffer *buffer) {
    return slice_make(buffer->data ? buffer->data : "", buffer->size);
}

void buffer_grow(Buffer *buffer, size_t extra);

/* Returns room for `extra` more bytes. The caller adds what it wrote to `size`. */
static inline char *buffer_reserve(Buffer *buffer, size_t extra) {
    if (!buffer->data || buffer->capacity - buffer->size < extra)
        buffer_grow(buffer, extra);
    return buffer->data + buffer->size;
}

static inline void buffer_add(Buffer *buffer, Slice bytes) {
    if (bytes.size)
        memcpy(buffer_reserve(buffer, bytes.size), bytes.data, bytes.size);
    buffer->size += bytes.size;
}

static inline void buffer_add_byte(Buffer *buffer, uint8_t byte) {
    *buffer_reserve(buffer, 1) = (char)byte;
    buffer->size++;
}

static inline void buffer_add_text(Buffer *buffer, const char *text) {
    buffer_add(buffer, slice_of(text));
}

void buffer_add_decimal(Buffer *buffer, uint64_t number);
PRINTF_LIKE(2, 3) void buffer_printf(Buffer *buffer, const char *format, ...);

/* The content as a C string, valid until the buffer next changes. */
const char *buffer_text(Buffer *buffer);
void buffer_free(Buffer *buffer);
