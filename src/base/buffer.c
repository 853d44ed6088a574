#include "base/buffer.h"

#include <stdio.h>

#include "base/memory.h"

void buffer_grow(Buffer *buffer, size_t extra) {
    size_t capacity = MAX_OF(MAX_OF(buffer->capacity * 2, 64), buffer->size + extra);
    buffer->data = buffer->arena
                       ? arena_grow(buffer->arena, buffer->data, buffer->capacity, capacity)
                       : memory_resize(buffer->data, capacity);
    buffer->capacity = capacity;
}

void buffer_add_decimal(Buffer *buffer, uint64_t number) {
    char digits[20];
    size_t start = sizeof digits;
    do
        digits[--start] = (char)('0' + number % 10);
    while (number /= 10);
    buffer_add(buffer, slice_make(digits + start, sizeof digits - start));
}

void buffer_printf(Buffer *buffer, const char *format, ...) {
    for (size_t wanted = 32;;) {
        char *room = buffer_reserve(buffer, wanted);
        size_t room_size = buffer->capacity - buffer->size;
        va_list arguments;
        va_start(arguments, format);
        size_t size = (size_t)vsnprintf(room, room_size, format, arguments);
        va_end(arguments);
        if (size < room_size) {
            buffer->size += size;
            return;
        }
        wanted = size + 1;
    }
}

const char *buffer_text(Buffer *buffer) {
    *buffer_reserve(buffer, 1) = '\0';
    return buffer->data;
}

void buffer_free(Buffer *buffer) {
    if (!buffer->arena)
        free(buffer->data);
    *buffer = buffer_in(buffer->arena);
}
