#include "partition/index/policy.h"

#include "partition/index/policy_tree.h"
#include "json/build.h"

bool policy_list(Json given, const char *name, Json *list, Error *error) {
    *list = json_get(given, slice_of(name));
    if (!json_is_given(*list))
        *list = json_empty_array();
    if (list->type != JSON_ARRAY)
        return error_bad_request(error, "%s must be an array.", name);
    return true;
}

bool policy_entry_path(Json entry, const char *list_name, Slice *path, Error *error) {
    *path = json_text(json_field(entry, "path"));
    return path->data ||
           error_bad_request(error, "each entry of %s must be an object with a path.", list_name);
}

static bool read_mode(IndexPolicy *policy, Json given, Error *error) {
    Json mode = json_field(given, "indexingMode"), automatic = json_field(given, "automatic");
    if (slice_is_nocase(json_text(mode), "lazy"))
        return error_bad_request(error, "lazy indexing is closed to new use; choose consistent.");
    policy->off = slice_is_nocase(json_text(mode), "none");
    if (json_is_given(mode) && !policy->off && !slice_is_nocase(json_text(mode), "consistent"))
        return error_bad_request(error, "indexingMode must be consistent or none.");
    if (json_is_given(automatic) && automatic.type != JSON_BOOLEAN)
        return error_bad_request(error, "automatic must be true or false.");
    policy->automatic = json_is_given(automatic) ? automatic.boolean : !policy->off;
    return true;
}

static bool read_column(Arena *arena, Json entry, IndexColumns *columns, JsonBuilder *shown,
                        Error *error) {
    Slice text;
    IndexColumn column;
    if (!policy_entry_path(entry, "a composite index", &text, error) ||
        !json_path_parse(arena, text, &column.path, error))
        return false;
    if (!json_path_is_plain(&column.path))
        return error_bad_request(error, "the composite path '%.*s' must not hold ?, * or [].",
                                 SLICE_ARGS(text));
    LIST_EACH (other, columns)
        if (json_path_equal(&other->path, &column.path))
            return error_bad_request(error, "a composite index repeats the path '%.*s'.",
                                     SLICE_ARGS(text));
    Json order = json_field(entry, "order");
    column.descending = slice_is_nocase(json_text(order), "descending");
    if (json_is_given(order) && !column.descending &&
        !slice_is_nocase(json_text(order), "ascending"))
        return error_bad_request(error, "the order of '%.*s' must be ascending or descending.",
                                 SLICE_ARGS(text));
    LIST_PUSH(arena, columns, column);
    json_add(shown, JSON_OBJECT_OF(
                        arena, {"path", json_string(text)},
                        {"order", json_string_of(column.descending ? "descending" : "ascending")}));
    return true;
}

static bool read_composites(Arena *arena, IndexPolicy *policy, Json given, Json *composites,
                            Error *error) {
    if (!policy_list(given, "compositeIndexes", composites, error))
        return false;
    if (json_count(*composites) > INDEX_COMPOSITES_MAX)
        return error_bad_request(error, "it has more than %d composite indexes.",
                                 INDEX_COMPOSITES_MAX);
    JsonBuilder shown = json_builder(arena);
    json_open_array(&shown);
    JSON_EACH (composite, *composites) {
        size_t count = json_count(composite.value);
        if (composite.value.type != JSON_ARRAY || count < 2 || count > INDEX_COLUMNS_MAX)
            return error_bad_request(error, "a composite index must be an array of 2 to %d paths.",
                                     INDEX_COLUMNS_MAX);
        IndexColumns columns = {0};
        json_open_array(&shown);
        JSON_EACH (entry, composite.value)
            if (!read_column(arena, entry.value, &columns, &shown, error))
                return false;
        json_close(&shown);
        if (!policy->off && !index_policy_has_composite(policy, &columns))
            LIST_PUSH(arena, &policy->composites, columns);
    }
    *composites = json_count(*composites) ? json_finish(&shown) : json_undefined();
    return true;
}

/* Wildcards above a computed property do not cover it. */
static void mark_computed(Arena *arena, IndexPolicy *policy, Json container) {
    JSON_EACH (property, json_field(container, "computedProperties")) {
        JsonStep step = {STEP_NAME, json_text(json_field(property.value, "name"))};
        PolicyNode *node = policy_child(arena, &policy->root, step);
        node->computed_query = json_text(json_field(property.value, "query"));
        if (node->subtree == VERDICT_NONE)
            node->subtree = VERDICT_EXCLUDED;
    }
}

static Json unless_empty(Json list) {
    return json_count(list) ? list : json_undefined();
}

static bool read_policy(Arena *arena, IndexPolicy *policy, Json given, Json container,
                        Error *error) {
    if (json_is_given(given) && given.type != JSON_OBJECT)
        return error_bad_request(error, "it must be an object.");
    Json included, excluded, composites;
    if (!read_mode(policy, given, error) ||
        !policy_read_paths(arena, policy, given, &included, &excluded, error) ||
        !read_composites(arena, policy, given, &composites, error) ||
        !policy_check_special(arena, given, container, error))
        return false;
    mark_computed(arena, policy, container);
    policy->json =
        JSON_OBJECT_OF(arena, {"indexingMode", json_string_of(policy->off ? "none" : "consistent")},
                       {"automatic", json_boolean(policy->automatic)}, {"includedPaths", included},
                       {"excludedPaths", excluded}, {"compositeIndexes", composites},
                       {"spatialIndexes", unless_empty(json_field(given, "spatialIndexes"))},
                       {"vectorIndexes", unless_empty(json_field(given, "vectorIndexes"))},
                       {"fullTextIndexes", unless_empty(json_field(given, "fullTextIndexes"))});
    return true;
}

static const IndexPolicy *parse(Arena *arena, Json given, Json container, Error *error) {
    IndexPolicy *policy = ARENA_NEW(arena, IndexPolicy);
    if (read_policy(arena, policy, given, container, error))
        return policy;
    error_prefix(error, "The indexing policy is not valid");
    return NULL;
}

const IndexPolicy *index_policy_parse(Arena *arena, Json given, Error *error) {
    return parse(arena, given, json_undefined(), error);
}

const IndexPolicy *index_policy_of_container(Arena *arena, Json container, Error *error) {
    return parse(arena, json_field(container, "indexingPolicy"), container, error);
}

Json index_policy_json(const IndexPolicy *policy) {
    return policy->json;
}

bool index_policy_is_off(const IndexPolicy *policy) {
    return policy->off;
}

bool index_policy_is_automatic(const IndexPolicy *policy) {
    return policy->automatic;
}

bool index_policy_covers(const IndexPolicy *policy, const JsonPath *path) {
    PolicyPlace place = policy_place(&policy->root, false);
    LIST_EACH (step, path)
        place = policy_step(place, *step);
    return !policy->off && path->count && policy_place_is_indexed(place);
}

static bool same_order(const IndexColumns *a, const IndexColumns *b) {
    if (a->count != b->count)
        return false;
    for (size_t i = 0; i < a->count; i++)
        if (!json_path_equal(&a->items[i].path, &b->items[i].path) ||
            (a->items[i].descending ^ a->items[0].descending) !=
                (b->items[i].descending ^ b->items[0].descending))
            return false;
    return true;
}

bool index_policy_has_composite(const IndexPolicy *policy, const IndexColumns *columns) {
    LIST_EACH (composite, &policy->composites)
        if (same_order(composite, columns))
            return true;
    return false;
}

Slice index_policy_computed_query(const IndexPolicy *policy, const JsonPath *path) {
    bool named = path->count && path->items[0].kind == STEP_NAME;
    const PolicyNode *node = named ? map_get(&policy->root.named, path->items[0].name) : NULL;
    return node ? node->computed_query : (Slice){0};
}

bool index_omits_property(Slice name) {
    return name.size && name.data[0] == '_' &&
           (slice_is(name, "_rid") || slice_is(name, "_self") || slice_is(name, "_etag") ||
            slice_is(name, "_attachments"));
}
