#include "net/http.h"

#include <strings.h>

Slice http_header(const HttpHeaders *headers, const char *name) {
    size_t size = strlen(name);
    LIST_EACH (header, headers)
        if (header->name.size == size && (memcmp(header->name.data, name, size) == 0 ||
                                          strncasecmp(header->name.data, name, size) == 0))
            return header->value;
    return (Slice){0};
}

void http_add_header(Arena *arena, HttpHeaders *headers, const char *name, Slice value) {
    LIST_PUSH(arena, headers, (HttpHeader){slice_of(name), value});
}

void http_write_headers(Buffer *out, const HttpHeaders *headers) {
    LIST_EACH (header, headers) {
        Slice value = header->value;
        buffer_add(out, header->name);
        buffer_add(out, SLICE(": "));
        char *room = buffer_reserve(out, value.size);
        for (size_t i = 0; i < value.size; i++) {
            uint8_t byte = (uint8_t)value.data[i];
            room[i] = (char)(byte < ' ' || byte == 0x7F ? ' ' : byte);
        }
        out->size += value.size;
        buffer_add(out, SLICE("\r\n"));
    }
}
