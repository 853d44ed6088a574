#include "json/path.h"

#include <ctype.h>

#include "json/text.h"

/* Including both quotes; 0 if the closing one is missing. */
static size_t quoted_size(Slice text) {
    for (size_t at = 1; at < text.size; at++) {
        if (text.data[at] == text.data[0])
            return at + 1;
        at += text.data[at] == '\\';
    }
    return 0;
}

static bool take_quoted(Arena *arena, Slice *rest, JsonStep *step, Error *error) {
    Slice quoted = slice_head(*rest, quoted_size(*rest));
    *rest = slice_skip(*rest, quoted.size);
    if (quoted.size == 0 || slice_cut(rest, '/').size)
        return error_bad_request(error, "a quoted name must end with its quote.");
    Json name = json_string(slice_make(quoted.data + 1, quoted.size - 2));
    if (quoted.data[0] == '"' && !json_parse(arena, quoted, &name, error))
        return false;
    *step = (JsonStep){STEP_NAME, json_text(name)};
    return true;
}

static bool take_step(Arena *arena, Slice *rest, JsonStep *step, Error *error) {
    if (rest->data[0] == '"' || rest->data[0] == '\'')
        return take_quoted(arena, rest, step, error);
    Slice name = slice_trim(slice_cut(rest, '/'));
    JsonStepKind kind = slice_is(name, "[]")  ? STEP_ELEMENTS
                        : slice_is(name, "?") ? STEP_SCALAR
                        : slice_is(name, "*") ? STEP_SUBTREE
                                              : STEP_NAME;
    if (name.size == 0)
        return error_bad_request(error, "it has an empty name.");
    if (kind >= STEP_SCALAR && rest->size)
        return error_bad_request(error, "? and * can only come last.");
    *step = (JsonStep){kind, kind == STEP_NAME ? name : (Slice){0}};
    return true;
}

static bool take_steps(Arena *arena, Slice rest, JsonPath *path, Error *error) {
    if (slice_cut(&rest, '/').size || rest.size == 0)
        return error_bad_request(error, "it must be a slash followed by a name, such as /city.");
    while (rest.size) {
        JsonStep step;
        if (path->count > JSON_DEPTH_MAX)
            return error_bad_request(error, "it is more than %d levels deep.", JSON_DEPTH_MAX);
        if (!take_step(arena, &rest, &step, error))
            return false;
        LIST_PUSH(arena, path, step);
    }
    return true;
}

bool json_path_parse(Arena *arena, Slice text, JsonPath *path, Error *error) {
    *path = (JsonPath){0};
    return take_steps(arena, arena_copy(arena, text), path, error) ||
           error_wrap(error, "The path '%.*s' is not valid", SLICE_ARGS(slice_head(text, 200)));
}

static bool needs_quotes(Slice name) {
    for (size_t i = 0; i < name.size; i++)
        if (!isalnum((unsigned char)name.data[i]) && name.data[i] != '_')
            return true;
    return name.size == 0;
}

void json_path_print(Buffer *out, const JsonPath *path) {
    static const char *const marks[] = {
        [STEP_ELEMENTS] = "[]", [STEP_SCALAR] = "?", [STEP_SUBTREE] = "*"};
    LIST_EACH (step, path) {
        buffer_add_byte(out, '/');
        if (step->kind != STEP_NAME)
            buffer_add_text(out, marks[step->kind]);
        else if (needs_quotes(step->name))
            json_print(out, json_string(step->name));
        else
            buffer_add(out, step->name);
    }
}

bool json_path_equal(const JsonPath *a, const JsonPath *b) {
    if (a->count != b->count)
        return false;
    for (size_t i = 0; i < a->count; i++)
        if (a->items[i].kind != b->items[i].kind ||
            !slice_equal(a->items[i].name, b->items[i].name))
            return false;
    return true;
}

bool json_path_is_plain(const JsonPath *path) {
    LIST_EACH (step, path)
        if (step->kind != STEP_NAME)
            return false;
    return true;
}

Json json_path_get(const JsonPath *path, Json root) {
    LIST_EACH (step, path)
        root = json_get(root, step->name);
    return root;
}
