#include <math.h>
#include <utf8proc.h>

#include "json/bridge.h"
#include "json/text.h"

static bool needs_escape(uint8_t byte) {
    return byte < 0x20 || byte == '"' || byte == '\\';
}

/* Tests eight bytes at once: a subtraction borrows from the high bit of a byte that is smaller. */
static bool word_needs_escape(uint64_t word) {
    const uint64_t ones = 0x0101010101010101;
    uint64_t borrows =
        (word - ones * 0x20) | ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones);
    return borrows & ~word & ones * 0x80;
}

static size_t plain_size(Slice text) {
    size_t at = 0;
    for (uint64_t word; at + sizeof word <= text.size; at += sizeof word) {
        memcpy(&word, text.data + at, sizeof word);
        if (word_needs_escape(word))
            break;
    }
    while (at < text.size && !needs_escape((uint8_t)text.data[at]))
        at++;
    return at;
}

static void print_escape(Buffer *out, uint8_t byte) {
    static const char letters[] = {['"'] = '"',  ['\\'] = '\\', ['\b'] = 'b', ['\f'] = 'f',
                                   ['\n'] = 'n', ['\r'] = 'r',  ['\t'] = 't'};
    if (letters[byte]) {
        buffer_add_byte(out, '\\');
        buffer_add_byte(out, letters[byte]);
    } else {
        buffer_printf(out, "\\u%04x", byte);
    }
}

static void print_string(Buffer *out, Slice text) {
    buffer_add_byte(out, '"');
    while (text.size) {
        size_t plain = plain_size(text);
        buffer_add(out, slice_head(text, plain));
        if (plain < text.size)
            print_escape(out, (uint8_t)text.data[plain]);
        text = slice_skip(text, plain + 1);
    }
    buffer_add_byte(out, '"');
}

static void print_number(Buffer *out, double number) {
    if (fabs(number) < 0x1p53 && number == (double)(int64_t)number) {
        if (signbit(number))
            buffer_add_byte(out, '-');
        buffer_add_decimal(out, (uint64_t)fabs(number));
    } else {
        char *room = buffer_reserve(out, NUMBER_TEXT_MAX);
        out->size += bridge_print_number(number, room);
    }
}

static void print_members(Buffer *out, Json value) {
    buffer_add_byte(out, value.type == JSON_ARRAY ? '[' : '{');
    JSON_EACH (member, value) {
        if (member.index)
            buffer_add_byte(out, ',');
        if (member.named) {
            print_string(out, member.name);
            buffer_add_byte(out, ':');
        }
        json_print(out, member.value);
    }
    buffer_add_byte(out, value.type == JSON_ARRAY ? ']' : '}');
}

void json_print(Buffer *out, Json value) {
    switch (value.type) {
    case JSON_UNDEFINED:
        break;
    case JSON_NULL:
        buffer_add(out, SLICE("null"));
        break;
    case JSON_BOOLEAN:
        buffer_add(out, value.boolean ? SLICE("true") : SLICE("false"));
        break;
    case JSON_NUMBER:
        print_number(out, value.number);
        break;
    case JSON_STRING:
        print_string(out, json_text(value));
        break;
    case JSON_ARRAY:
    case JSON_OBJECT:
        print_members(out, value);
        break;
    }
}

Slice json_to_text(Arena *arena, Json value) {
    Buffer out = buffer_in(arena);
    json_print(&out, value);
    return slice_make(buffer_text(&out), out.size);
}

Slice json_to_ascii(Arena *arena, Json value) {
    Buffer out = buffer_in(arena);
    for (Slice rest = json_to_text(arena, value); rest.size;) {
        utf8proc_int32_t point;
        utf8proc_ssize_t size =
            utf8proc_iterate((const uint8_t *)rest.data, (utf8proc_ssize_t)rest.size, &point);
        assert(size > 0);
        if (point < 0x7F)
            buffer_add_byte(&out, (uint8_t)point);
        else if (point < 0x10000)
            buffer_printf(&out, "\\u%04x", point);
        else
            buffer_printf(&out, "\\u%04x\\u%04x", 0xD7C0 + (point >> 10), 0xDC00 + (point & 0x3FF));
        rest = slice_skip(rest, (size_t)size);
    }
    return slice_make(buffer_text(&out), out.size);
}

size_t json_text_size(Json value) {
    Buffer text = {0};
    buffer_reserve(&text, 2 * (size_t)value.size);
    json_print(&text, value);
    size_t size = text.size;
    buffer_free(&text);
    return size;
}
