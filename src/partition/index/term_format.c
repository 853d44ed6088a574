#include "partition/index/term_format.h"

/* A string's NUL is followed by one of these, so that it ends before any longer string does. */
enum { STRING_ENDS = 1, STRING_HAS_NUL = 2 };
/* Follows the kept part of a cut string. No UTF-8 has this byte. */
enum { STRING_CUT = 0xFF };

#define SIGN_BIT ((uint64_t)1 << 63)

Family family_step(Family parent, JsonStep step) {
    /* No name is spelled like this, since names are UTF-8. */
    return slice_hash(step.kind == STEP_NAME ? step.name : SLICE("\xFF[]"), parent);
}

Family family_of_path(const JsonPath *path) {
    Family family = FAMILY_ROOT;
    LIST_EACH (step, path)
        family = family_step(family, *step);
    return family;
}

static bool is_inverted(const IndexColumns *columns, size_t index) {
    return columns->items[index].descending != columns->items[0].descending;
}

Family family_of_order(const IndexColumns *columns) {
    Family family = family_of_path(&columns->items[0].path);
    for (size_t i = 1; i < columns->count; i++) {
        family = slice_hash(is_inverted(columns, i) ? SLICE("\xFF-") : SLICE("\xFF+"), family);
        LIST_EACH (step, &columns->items[i].path)
            family = family_step(family, *step);
    }
    return family;
}

void term_add_type(Buffer *out, JsonType type) {
    buffer_add_byte(out, (uint8_t)(type + 1));
}

void term_add_prefix(Buffer *out, Slice prefix) {
    term_add_type(out, JSON_STRING);
    Slice rest = slice_head(prefix, TERM_STRING_MAX);
    for (const char *nul; rest.size && (nul = memchr(rest.data, 0, rest.size));) {
        size_t size = (size_t)(nul - rest.data) + 1;
        buffer_add(out, slice_head(rest, size));
        buffer_add_byte(out, STRING_HAS_NUL);
        rest = slice_skip(rest, size);
    }
    buffer_add(out, rest);
}

static void add_string(Buffer *out, Json value) {
    term_add_prefix(out, json_text(value));
    if (term_cuts(value)) {
        buffer_add_byte(out, STRING_CUT);
        put_u64(out, slice_hash(json_text(value), 0));
    } else {
        buffer_add_byte(out, 0);
        buffer_add_byte(out, STRING_ENDS);
    }
}

static void add_number(Buffer *out, double number) {
    uint64_t bits = 0;
    if (number != 0)
        memcpy(&bits, &number, sizeof bits);
    put_u64(out, bits & SIGN_BIT ? ~bits : bits | SIGN_BIT);
}

void term_add_value(Buffer *out, Json value) {
    if (value.type == JSON_STRING) {
        add_string(out, value);
        return;
    }
    term_add_type(out, value.type);
    if (value.type == JSON_BOOLEAN)
        buffer_add_byte(out, value.boolean);
    else if (value.type == JSON_NUMBER)
        add_number(out, value.number);
}

void term_add_column(Buffer *out, const IndexColumns *columns, size_t index, Json value) {
    size_t start = out->size;
    term_add_value(out, value);
    if (is_inverted(columns, index))
        for (size_t at = start; at < out->size; at++)
            out->data[at] = (char)~out->data[at];
}

void term_of_key(Buffer *out, Slice encoded_key) {
    term_begin(out, FAMILY_KEY);
    put_u64(out, slice_hash(encoded_key, 0));
    put_u64(out, slice_hash(encoded_key, 1));
}

void term_of_time(Buffer *out, Family family, int64_t time_s) {
    term_begin(out, family);
    put_u64(out, (uint64_t)time_s ^ SIGN_BIT);
}

/* Moves past a string's bytes; true if it stopped at a cut. */
static bool skip_string(ByteReader *reader, uint8_t mask) {
    while (reader->rest.size) {
        uint8_t byte = take_byte(reader) ^ mask;
        if (byte == STRING_CUT)
            return true;
        if (byte == 0 && (take_byte(reader) ^ mask) == STRING_ENDS)
            break;
    }
    return false;
}

Slice term_up_to_cut(Slice term, const IndexColumns *columns) {
    ByteReader reader = {slice_skip(term, FAMILY_SIZE)};
    for (size_t i = 0; i < columns->count && term.size > TERM_STRING_MAX; i++) {
        uint8_t mask = is_inverted(columns, i) ? 0xFF : 0;
        int type = (take_byte(&reader) ^ mask) - 1;
        if (type == JSON_STRING && skip_string(&reader, mask))
            return slice_head(term, term.size - reader.rest.size);
        (void)take_bytes(&reader, type == JSON_NUMBER ? sizeof(double) : type == JSON_BOOLEAN);
    }
    return (Slice){0};
}

void term_pass_prefix(Buffer *term) {
    while (term->size > 1 && (uint8_t)term->data[term->size - 1] == 0xFF)
        term->size--;
    term->data[term->size - 1] = (char)((uint8_t)term->data[term->size - 1] + 1);
}
