/* base/bytes.h: integers and sized strings in stored and wire formats, the same on every CPU. */
#pragma once
#include <endian.h>

#include "base/buffer.h"

enum { VARINT_SIZE_MAX = 10 };

/* Big-endian, so that keys sort by the number. */
static inline void put_u64(Buffer *out, uint64_t value) {
    value = htobe64(value);
    buffer_add(out, slice_make(&value, sizeof value));
}

/* Unsigned LEB128. */
static inline void put_varint(Buffer *out, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        buffer_add_byte(out, (uint8_t)(value | 0x80));
    buffer_add_byte(out, (uint8_t)value);
}

static inline void put_sized(Buffer *out, Slice bytes) {
    put_varint(out, bytes.size);
    buffer_add(out, bytes);
}

/* Reading past the end sets `failed` and yields zeros, so a decoder checks once, when done. */
typedef struct {
    Slice rest;
    bool failed;
} ByteReader;

static inline Slice take_bytes(ByteReader *reader, uint64_t size) {
    if (size > reader->rest.size) {
        *reader = (ByteReader){SLICE(""), .failed = true};
        return SLICE("");
    }
    Slice taken = slice_head(reader->rest, size);
    reader->rest = slice_skip(reader->rest, size);
    return taken;
}

static inline uint8_t take_byte(ByteReader *reader) {
    Slice bytes = take_bytes(reader, 1);
    return bytes.size ? (uint8_t)bytes.data[0] : 0;
}

static inline uint64_t take_u64(ByteReader *reader) {
    uint64_t value = 0;
    Slice bytes = take_bytes(reader, sizeof value);
    if (bytes.size == sizeof value)
        memcpy(&value, bytes.data, sizeof value);
    return be64toh(value);
}

static inline uint64_t take_varint(ByteReader *reader) {
    Slice rest = reader->rest;
    uint64_t value = 0;
    for (size_t at = 0; at < rest.size && at < VARINT_SIZE_MAX; at++) {
        uint8_t byte = (uint8_t)rest.data[at];
        value |= (uint64_t)(byte & 0x7F) << 7 * at;
        if (byte < 0x80) {
            reader->rest = slice_make(rest.data + at + 1, rest.size - at - 1);
            return value;
        }
    }
    *reader = (ByteReader){SLICE(""), .failed = true};
    return 0;
}

static inline Slice take_sized(ByteReader *reader) {
    return take_bytes(reader, take_varint(reader));
}
