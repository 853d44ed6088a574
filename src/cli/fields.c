#include "cli/fields.h"

#include "base/buffer.h"
#include "json/text.h"

double number_at(Json object, const char *name) {
    return json_number_or(json_get(object, slice_of(name)), 0);
}

static const char *plain_text(Arena *arena, Json value) {
    return (value.type == JSON_STRING ? arena_copy(arena, json_text(value))
                                      : json_to_text(arena, value))
        .data;
}

const char *text_at(Arena *arena, Json object, const char *name) {
    return plain_text(arena, json_get(object, slice_of(name)));
}

const char *joined(Arena *arena, Json array, const char *separator) {
    Buffer text = buffer_in(arena);
    JSON_EACH (element, array) {
        buffer_printf(&text, "%s%s", element.index ? separator : "",
                      plain_text(arena, element.value));
    }
    return buffer_text(&text);
}
