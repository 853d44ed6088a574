/* A policy's included and excluded paths. */
#include "partition/index/policy_tree.h"
#include "json/build.h"

enum { POLICY_PATHS_MAX = 1500 }; /* In each list. */

#define ETAG_PATH "/\"_etag\"/?"

PolicyNode *policy_child(Arena *arena, PolicyNode *node, JsonStep step) {
    if (step.kind == STEP_ELEMENTS) {
        if (!node->elements)
            node->elements = ARENA_NEW(arena, PolicyNode);
        return node->elements;
    }
    MapEntry *entry = map_entry(&node->named, arena, step.name);
    if (!entry->value)
        entry->value = ARENA_NEW(arena, PolicyNode);
    return entry->value;
}

/* Where the tree keeps its verdict on a path that ends in a wildcard. */
static Verdict *verdict_on(Arena *arena, IndexPolicy *policy, const JsonPath *path, bool included) {
    PolicyNode *node = &policy->root;
    for (size_t i = 0; i + 1 < path->count; i++) {
        node = policy_child(arena, node, path->items[i]);
        node->leads_to_included |= included;
    }
    return path->items[path->count - 1].kind == STEP_SCALAR ? &node->scalar : &node->subtree;
}

static bool add_path(Arena *arena, IndexPolicy *policy, Slice text, Verdict verdict, Error *error) {
    JsonPath path;
    if (!json_path_parse(arena, slice_is(text, "/") ? SLICE("/*") : text, &path, error))
        return false;
    if (path.items[path.count - 1].kind < STEP_SCALAR)
        return error_bad_request(error, "the path '%.*s' must end in /? or /*.", SLICE_ARGS(text));
    Verdict *slot = verdict_on(arena, policy, &path, verdict == VERDICT_INCLUDED);
    if (*slot != VERDICT_NONE && *slot != verdict)
        return error_bad_request(error, "the path '%.*s' is both included and excluded.",
                                 SLICE_ARGS(text));
    *slot = verdict;
    return true;
}

static size_t element_steps(const JsonPath *path) {
    size_t count = 0;
    LIST_EACH (step, path)
        count += step->kind == STEP_ELEMENTS;
    return count;
}

/* /a/[]/{x, y}/? includes /a/[]/x/? and /a/[]/y/?. `open` is where the brace is. */
static bool add_tuple(Arena *arena, IndexPolicy *policy, Slice text, size_t open, Error *error) {
    Slice array = slice_head(text, open), rest = slice_skip(text, open + 1);
    Slice fields = slice_cut(&rest, '}');
    bool valid = slice_ends_with(array, SLICE("/[]/")) && slice_is(rest, "/?") && fields.size &&
                 !slice_contains(fields, SLICE("{"));
    while (valid && fields.size) {
        Slice field = slice_trim(slice_cut(&fields, ','));
        Slice whole = arena_printf(arena, "%.*s%.*s/?", SLICE_ARGS(array), SLICE_ARGS(field));
        JsonPath path;
        valid = json_path_parse(arena, whole, &path, error) && element_steps(&path) == 1;
        if (valid && !add_path(arena, policy, whole, VERDICT_INCLUDED, error))
            return false;
    }
    return valid || error_bad_request(error,
                                      "the tuple path '%.*s' must have the form /a/[]/{x, y}/?, "
                                      "with no other wildcard and no nested tuple.",
                                      SLICE_ARGS(text));
}

/* Where an unquoted step starts with a brace, or 0. */
static size_t tuple_start(Slice text) {
    bool quoted = false;
    for (size_t at = 1; at < text.size; at++) {
        if (text.data[at] == '{' && text.data[at - 1] == '/' && !quoted)
            return at;
        quoted ^= text.data[at] == '"';
        at += text.data[at] == '\\';
    }
    return 0;
}

static bool read_list(Arena *arena, IndexPolicy *policy, Json given, Verdict verdict,
                      JsonBuilder *shown, Error *error) {
    const char *name = verdict == VERDICT_INCLUDED ? "includedPaths" : "excludedPaths";
    Json list;
    if (!policy_list(given, name, &list, error))
        return false;
    if (json_count(list) > POLICY_PATHS_MAX)
        return error_bad_request(error, "%s has more than %d entries.", name, POLICY_PATHS_MAX);
    json_open_array(shown);
    JSON_EACH (entry, list) {
        Slice text;
        if (!policy_entry_path(entry.value, name, &text, error))
            return false;
        size_t tuple = tuple_start(text);
        if (tuple && verdict == VERDICT_EXCLUDED)
            return error_bad_request(error, "a tuple path can only be included.");
        if (tuple ? !add_tuple(arena, policy, text, tuple, error)
                  : !add_path(arena, policy, text, verdict, error))
            return false;
        json_add(shown, JSON_OBJECT_OF(arena, {"path", json_string(text)}));
    }
    return true;
}

static PolicyNode *top_level(Arena *arena, IndexPolicy *policy, const char *name) {
    return policy_child(arena, &policy->root, (JsonStep){STEP_NAME, slice_of(name)});
}

static bool add_defaults(Arena *arena, IndexPolicy *policy, JsonBuilder *included,
                         JsonBuilder *excluded, Error *error) {
    PolicyNode *root = &policy->root, *etag = top_level(arena, policy, "_etag");
    if (root->subtree == VERDICT_NONE) {
        if (root->named.entries.count > 1 || root->elements)
            return error_bad_request(error, "the mandatory path /* must be in includedPaths or in "
                                            "excludedPaths.");
        root->subtree = VERDICT_INCLUDED;
        json_add(included, JSON_OBJECT_OF(arena, {"path", json_string_of("/*")}));
    }
    if (etag->scalar == VERDICT_NONE) {
        etag->scalar = VERDICT_EXCLUDED;
        json_add(excluded, JSON_OBJECT_OF(arena, {"path", json_string_of(ETAG_PATH)}));
    }
    static const char *const always[] = {"id", "_ts"};
    for (size_t i = 0; i < COUNT_OF(always); i++) {
        PolicyNode *node = top_level(arena, policy, always[i]);
        node->scalar = VERDICT_INCLUDED;
        node->leads_to_included = true;
    }
    return true;
}

bool policy_read_paths(Arena *arena, IndexPolicy *policy, Json given, Json *included,
                       Json *excluded, Error *error) {
    JsonBuilder in = json_builder(arena), out = json_builder(arena);
    if (!read_list(arena, policy, given, VERDICT_INCLUDED, &in, error) ||
        !read_list(arena, policy, given, VERDICT_EXCLUDED, &out, error) ||
        (!policy->off && !add_defaults(arena, policy, &in, &out, error)))
        return false;
    *included = json_finish(&in);
    *excluded = json_finish(&out);
    return true;
}
