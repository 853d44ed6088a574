#include "engine/definition/parts.h"

bool setting_choice(Json given, const char *what, const char *const *names, Json *chosen,
                    Error *error) {
    for (const char *const *name = names; *name; name++) {
        if (!json_is_given(given) || slice_is_nocase(json_text(given), *name)) {
            *chosen = json_string_of(*name);
            return true;
        }
    }
    Buffer list = {0};
    for (const char *const *name = names; *name; name++)
        buffer_printf(&list, "%s%s", name == names ? "" : name[1] ? ", " : " or ", *name);
    error_fill(error, STATUS_BAD_REQUEST, SUBSTATUS_NONE, "%s must be %s.", what,
               buffer_text(&list));
    buffer_free(&list);
    return false;
}

bool setting_typed(Json given, JsonType type, const char *what, Error *error) {
    assert(type >= JSON_STRING);
    static const char *const names[] = {
        [JSON_STRING] = "a string", [JSON_ARRAY] = "an array", [JSON_OBJECT] = "an object"};
    return !json_is_given(given) || given.type == type ||
           error_bad_request(error, "%s must be %s.", what, names[type]);
}

bool setting_path(Arena *arena, Json given, const char *what, JsonPath *path, Error *error) {
    if (given.type != JSON_STRING)
        return error_bad_request(error, "%s needs a path, such as \"/name\".", what);
    if (!json_path_parse(arena, json_text(given), path, error))
        return error_wrap(error, "%s has a bad path", what);
    if (!path->count || !json_path_is_plain(path))
        return error_bad_request(error, "%s needs a path of property names alone, not '%.*s'.",
                                 what, SLICE_ARGS(json_text(given)));
    return true;
}
