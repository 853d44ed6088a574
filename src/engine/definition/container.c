#include "engine/definition/parts.h"
#include "sql/computed.h"
#include "json/build.h"

enum { UNIQUE_KEYS_MAX = 10, UNIQUE_PATHS_MAX = 16 };

/* In each of these, `current` is the property's stored value in a replace, and *checked starts out
 * undefined, which leaves the property out. */

static bool check_indexing(Arena *arena, Json given, Json current, Json *checked, Error *error) {
    (void)current;
    const IndexPolicy *policy =
        index_policy_parse(arena, json_is_given(given) ? given : json_undefined(), error);
    if (policy)
        *checked = index_policy_json(policy);
    return policy != NULL;
}

static bool check_key(Arena *arena, Json given, Json current, Json *checked, Error *error) {
    /* Clients that rebuild a definition from its paths leave the version out. */
    if (given.type == JSON_OBJECT && !json_is_given(json_field(given, "version")))
        given = json_with(arena, given, SLICE("version"), json_field(current, "version"));
    KeyDefinition wanted, stored;
    if (!key_definition_parse(arena, given, &wanted, error))
        return false;
    if (!json_is_defined(current)) {
        *checked = key_definition_json(arena, given);
        return true;
    }
    *checked = current;
    return key_definition_parse(arena, current, &stored, error) &&
           (key_definition_equal(&wanted, &stored) ||
            error_bad_request(error, "A container's partition key cannot be changed. Copy its "
                                     "items into a new container that has the key you want."));
}

static bool check_ttl(Arena *arena, Json given, Json current, Json *checked, Error *error) {
    (void)arena, (void)current;
    if (!json_is_given(given))
        return true;
    *checked = given;
    return (json_is_integer(given, TTL_NEVER, INT32_MAX) && given.number != 0) ||
           error_bad_request(error, "defaultTtl must be -1, or from 1 to %d seconds.", INT32_MAX);
}

static bool parse_unique_key(Arena *arena, Json given, UniqueKey *key, Error *error) {
    Json paths = json_field(given, "paths");
    if (paths.type != JSON_ARRAY || !json_count(paths) || json_count(paths) > UNIQUE_PATHS_MAX)
        return error_bad_request(error, "A unique key needs from 1 to %d paths.", UNIQUE_PATHS_MAX);
    *key = (UniqueKey){0};
    JSON_EACH (text, paths) {
        JsonPath path;
        if (!setting_path(arena, text.value, "A unique key", &path, error))
            return false;
        LIST_EACH (earlier, key) {
            if (json_path_equal(earlier, &path))
                return error_bad_request(error, "A unique key has the path '%.*s' twice.",
                                         SLICE_ARGS(json_text(text.value)));
        }
        LIST_PUSH(arena, key, path);
    }
    return true;
}

static bool check_unique_keys(Arena *arena, Json given, Json current, Json *checked, Error *error) {
    (void)current;
    Json keys = json_field(given, "uniqueKeys");
    if (!setting_typed(keys, JSON_ARRAY, "uniqueKeys", error))
        return false;
    if (json_count(keys) > UNIQUE_KEYS_MAX)
        return error_bad_request(error, "A container may have %d unique keys.", UNIQUE_KEYS_MAX);
    JsonList kept = {0};
    JSON_EACH (key, keys) {
        UniqueKey parsed;
        if (!parse_unique_key(arena, key.value, &parsed, error))
            return false;
        LIST_PUSH(arena, &kept, JSON_OBJECT_OF(arena, {"paths", json_field(key.value, "paths")}));
    }
    if (json_is_given(given))
        *checked = JSON_OBJECT_OF(arena, {"uniqueKeys", json_array(arena, kept.items, kept.count)});
    return true;
}

static bool check_conflicts(Arena *arena, Json given, Json current, Json *checked, Error *error) {
    if (!json_is_given(given))
        given = current;
    Json mode, path = json_field(given, "conflictResolutionPath");
    Json procedure = json_field(given, "conflictResolutionProcedure");
    if (!setting_choice(json_field(given, "mode"), "The conflict resolution mode",
                        CHOICES("LastWriterWins", "Custom"), &mode, error) ||
        !setting_typed(path, JSON_STRING, "conflictResolutionPath", error) ||
        !setting_typed(procedure, JSON_STRING, "conflictResolutionProcedure", error))
        return false;
    bool custom = slice_is(json_text(mode), "Custom");
    if (json_text(custom ? path : procedure).size)
        return error_bad_request(error, "Conflicts are resolved by a path under LastWriterWins, "
                                        "and by a procedure under Custom, never by both.");
    if (!json_text(path).size)
        path = json_string_of(custom ? "" : "/_ts");
    *checked = JSON_OBJECT_OF(arena, {"mode", mode}, {"conflictResolutionPath", path},
                              {"conflictResolutionProcedure", json_string(json_text(procedure))});
    return !json_is_defined(current) || json_equal(*checked, current) ||
           error_bad_request(error, "A container's conflict resolution policy cannot be changed.");
}

static bool check_geospatial(Arena *arena, Json given, Json current, Json *checked, Error *error) {
    (void)current;
    Json type;
    if (!setting_choice(json_field(given, "type"), "The geospatial type",
                        CHOICES("Geography", "Geometry"), &type, error))
        return false;
    *checked = JSON_OBJECT_OF(arena, {"type", type});
    return true;
}

static bool check_computed(Arena *arena, Json given, Json current, Json *checked, Error *error) {
    (void)current;
    if (!json_is_given(given))
        return true;
    *checked = given;
    const ComputedProperties *computed;
    return computed_parse(arena, given, &computed, error);
}

static bool check_change_feed(Arena *arena, Json given, Json current, Json *checked, Error *error) {
    (void)current;
    Json minutes = json_field(given, "retentionDuration");
    if (!json_is_given(minutes))
        return true;
    *checked = JSON_OBJECT_OF(arena, {"retentionDuration", minutes});
    return json_is_integer(minutes, 0, INT32_MAX) ||
           error_bad_request(error, "retentionDuration must be a whole number of minutes.");
}

typedef struct {
    const char *name;
    bool is_object;
    bool (*check)(Arena *arena, Json given, Json current, Json *checked, Error *error);
} Property;

/* In the order in which they are returned. */
static const Property properties[] = {
    {"indexingPolicy", .is_object = true, check_indexing},
    {"partitionKey", .is_object = true, check_key},
    {"defaultTtl", .check = check_ttl},
    {"uniqueKeyPolicy", .is_object = true, check_unique_keys},
    {"conflictResolutionPolicy", .is_object = true, check_conflicts},
    {"geospatialConfig", .is_object = true, check_geospatial},
    {"vectorEmbeddingPolicy", .is_object = true, vector_policy_check},
    {"fullTextPolicy", .is_object = true, text_policy_check},
    {"computedProperties", .check = check_computed},
    {"changeFeedPolicy", .is_object = true, check_change_feed},
};

static const struct {
    const char *name, *feature;
} unsupported[] = {
    {"analyticalStorageTtl", "an analytical store"},
    {"clientEncryptionPolicy", "client-side encryption keys"},
    {"materializedViewDefinition", "materialized views"},
    {"dataMaskingPolicy", "data masking"},
};

static bool check_supported(Json given, Error *error) {
    for (size_t i = 0; i < COUNT_OF(unsupported); i++) {
        Json value = json_get(given, slice_of(unsupported[i].name));
        if (json_is_given(value) && json_number_or(value, 1) != 0) /* A TTL of 0 is "off". */
            return error_bad_request(error, "Orrery does not have %s, so it cannot honour %s.",
                                     unsupported[i].feature, unsupported[i].name);
    }
    return true;
}

static Json unique_keys_of(Json body) {
    Json keys = json_field(json_field(body, "uniqueKeyPolicy"), "uniqueKeys");
    return json_is_defined(keys) ? keys : json_empty_array();
}

static bool check_whole(Arena *arena, Json body, Json current, Error *error) {
    if (json_is_defined(current) && !json_equal(json_field(body, "id"), json_field(current, "id")))
        return error_bad_request(error, "A container's id cannot be changed.");
    if (json_is_defined(current) && !json_equal(unique_keys_of(body), unique_keys_of(current)))
        return error_status(error, STATUS_FORBIDDEN,
                            "A container's unique keys cannot be changed, so a replace must repeat "
                            "its uniqueKeyPolicy.");
    Json mode = json_field(json_field(body, "indexingPolicy"), "indexingMode");
    if (json_is_defined(json_field(body, "defaultTtl")) && slice_is_nocase(json_text(mode), "none"))
        return error_bad_request(error, "defaultTtl cannot be set with the indexing mode none.");
    return search_indexes_check(arena, body, error);
}

bool container_body_check(Arena *arena, Json given, Json current, Json *checked, Error *error) {
    if (!check_supported(given, error))
        return false;
    JsonBuilder body = json_builder(arena);
    json_open_object(&body);
    json_put(&body, SLICE("id"), json_field(given, "id"));
    for (const Property *row = properties; row < properties + COUNT_OF(properties); row++) {
        Slice name = slice_of(row->name);
        Json value = json_get(given, name), kept = json_undefined();
        if ((row->is_object && !setting_typed(value, JSON_OBJECT, row->name, error)) ||
            !row->check(arena, value, json_get(current, name), &kept, error))
            return false;
        json_put(&body, name, kept);
    }
    *checked = json_finish(&body);
    return check_whole(arena, *checked, current, error);
}

bool definition_parse(Arena *arena, Json body, ContainerDefinition *definition, Error *error) {
    Json minutes = json_field(json_field(body, "changeFeedPolicy"), "retentionDuration");
    *definition = (ContainerDefinition){
        .body = body,
        .default_ttl_s = (int32_t)json_number_or(json_field(body, "defaultTtl"), TTL_OFF),
        .history_retention_s = (int64_t)json_number_or(minutes, 0) * 60,
    };
    PartitionRules *rules = &definition->rules;
    rules->index = index_policy_of_container(arena, body, error);
    const ComputedProperties *computed = NULL;
    if (!rules->index ||
        !key_definition_parse(arena, json_field(body, "partitionKey"), &rules->key, error) ||
        !computed_parse(arena, json_field(body, "computedProperties"), &computed, error))
        return false;
    rules->compute = computed ? computed_evaluate : NULL;
    rules->compute_context = computed;
    JSON_EACH (given, unique_keys_of(body)) {
        UniqueKey key;
        if (!parse_unique_key(arena, given.value, &key, error))
            return false;
        LIST_PUSH(arena, &rules->unique_keys, key);
    }
    return true;
}

bool definition_same_index(Json a, Json b) {
    Json computed_a = json_field(a, "computedProperties");
    Json computed_b = json_field(b, "computedProperties");
    return json_equal(json_field(a, "indexingPolicy"), json_field(b, "indexingPolicy")) &&
           (json_count(computed_a) + json_count(computed_b) == 0 ||
            json_equal(computed_a, computed_b));
}
