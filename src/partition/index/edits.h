/* partition/index/edits.h: the form of IndexChange.edits. Those of several writes may be joined.
 *
 *   varint item number   (varint size * 2 + is_removal   term)...   0
 */
#pragma once
#include "base/bytes.h"

static inline void edits_begin(Buffer *out, uint64_t number) {
    put_varint(out, number);
}

static inline void edits_add(Buffer *out, Slice term, bool removal) {
    put_varint(out, term.size * 2 + removal);
    buffer_add(out, term);
}

static inline void edits_end(Buffer *out) {
    buffer_add_byte(out, 0);
}

/* Reads one write's edits, after its number. False at their end. */
static inline bool edits_next(ByteReader *reader, Slice *term, bool *removal) {
    uint64_t head = take_varint(reader);
    *term = take_bytes(reader, head / 2);
    *removal = head % 2;
    return head != 0 && !reader->failed;
}
