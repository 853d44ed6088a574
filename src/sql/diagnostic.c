#include "sql/diagnostic.h"

#include <stdio.h>

#include "base/encoding.h"
#include "json/build.h"
#include "json/text.h"

static double utf16_length(const char *from, const char *to) {
    size_t units = 0;
    for (; from < to; from++)
        units += ((*from & 0xC0) != 0x80) + ((uint8_t)*from >= 0xF0);
    return (double)units;
}

void diagnostic_fill(Error *error, Slice query, Slice at, DiagnosticCode code, const char *format,
                     ...) {
    char message[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    Arena arena = {0};
    double start = utf16_length(query.data, at.data);
    Json location =
        JSON_OBJECT_OF(&arena, {"start", json_number(start)},
                       {"end", json_number(start + utf16_length(at.data, at.data + at.size))});
    /* The service gives this one code as a number. */
    Json name = code == SC_ORDER_BY_EXPRESSION ? json_number(code)
                                               : json_string(arena_printf(&arena, "SC%d", code));
    Slice words = slice_of(message), text;
    do {
        words.size = utf8_valid_size(words);
        Json fault =
            JSON_OBJECT_OF(&arena, {"severity", json_string_of("Error")}, {"location", location},
                           {"code", name}, {"message", json_string(words)});
        text =
            json_to_text(&arena, JSON_OBJECT_OF(&arena, {"errors", JSON_ARRAY_OF(&arena, fault)}));
        words.size = words.size * 3 / 4;
    } while (text.size >= sizeof error->message);
    error_fill(error, STATUS_BAD_REQUEST, SUBSTATUS_NONE, "%s", text.data);
    arena_free(&arena);
}

void diagnostic_reword(Error *error, bool with_place) {
    Arena arena = {0};
    Json body;
    Error not_json;
    if (!json_parse(&arena, arena_copy(&arena, slice_of(error->message)), &body, &not_json))
        body = json_undefined();
    Json fault = json_at(json_field(body, "errors"), 0), code = json_field(fault, "code");
    if (json_is_defined(code)) {
        double start = json_number_or(json_field(json_field(fault, "location"), "start"), 0);
        Slice name = code.type == JSON_STRING ? json_text(code) : json_to_text(&arena, code);
        error_fill(error, error->status, error->substatus, "%.*s%s: %.*s", SLICE_ARGS(name),
                   with_place ? arena_printf(&arena, " at character %.0f", start + 1).data : "",
                   SLICE_ARGS(json_text(json_field(fault, "message"))));
    }
    arena_free(&arena);
}
