/* A container's vector and full-text policies. */
#include "engine/definition/parts.h"
#include "json/build.h"

enum {
    POLICY_PATHS_MAX = 100,
    DIMENSIONS_DEFAULT = 1536,
    DIMENSIONS_MAX = 4096,
    FLAT_DIMENSIONS_MAX = 505,
};

/* The entry whose "path" is that of `wanted`, however it is quoted; or undefined. */
static Json find_entry(Arena *arena, const Json *entries, size_t count, Json wanted) {
    JsonPath path, other;
    Error ignored;
    if (!json_path_parse(arena, json_text(json_field(wanted, "path")), &path, &ignored))
        return json_undefined();
    for (size_t i = 0; i < count; i++)
        if (json_path_parse(arena, json_text(json_field(entries[i], "path")), &other, &ignored) &&
            json_path_equal(&path, &other))
            return entries[i];
    return json_undefined();
}

static Json find_in(Arena *arena, Json array, Json wanted) {
    JsonList entries = {0};
    JSON_EACH (entry, array) {
        LIST_PUSH(arena, &entries, entry.value);
    }
    return find_entry(arena, entries.items, entries.count, wanted);
}

typedef bool (*EntryCheck)(Arena *arena, Json given, Json *checked, Error *error);

/* An array of objects, each for a path of its own. */
static bool check_entries(Arena *arena, Json policy, const char *name, EntryCheck check,
                          Json *checked, Error *error) {
    Json given = json_get(policy, slice_of(name));
    if (!setting_typed(given, JSON_ARRAY, name, error))
        return false;
    if (json_count(given) > POLICY_PATHS_MAX)
        return error_bad_request(error, "%s may have %d entries.", name, POLICY_PATHS_MAX);
    const char *what = arena_printf(arena, "Each entry of %s", name).data;
    JsonList entries = {0};
    JSON_EACH (entry, given) {
        JsonPath path;
        Json text = json_field(entry.value, "path"), kept;
        if (!setting_path(arena, text, what, &path, error) ||
            !check(arena, entry.value, &kept, error))
            return false;
        if (json_is_defined(find_entry(arena, entries.items, entries.count, kept)))
            return error_bad_request(error, "%s has the path '%.*s' twice.", name,
                                     SLICE_ARGS(json_text(text)));
        LIST_PUSH(arena, &entries, kept);
    }
    *checked = json_array(arena, entries.items, entries.count);
    return true;
}

static bool check_embedding(Arena *arena, Json given, Json *checked, Error *error) {
    Json type, distance, dimensions = json_field(given, "dimensions");
    if (!setting_choice(json_field(given, "dataType"), "A vector's dataType",
                        CHOICES("float32", "float16", "int8", "uint8"), &type, error) ||
        !setting_choice(json_field(given, "distanceFunction"), "A vector's distanceFunction",
                        CHOICES("cosine", "dotproduct", "euclidean"), &distance, error))
        return false;
    if (json_is_given(dimensions) && !json_is_integer(dimensions, 1, DIMENSIONS_MAX))
        return error_bad_request(error, "A vector must have from 1 to %d dimensions.",
                                 DIMENSIONS_MAX);
    if (json_is_given(json_field(given, "embeddingSource")))
        return error_bad_request(
            error, "Orrery does not generate embeddings, so it cannot honour embeddingSource.");
    *checked =
        JSON_OBJECT_OF(arena, {"path", json_field(given, "path")}, {"dataType", type},
                       {"dimensions", json_number(json_number_or(dimensions, DIMENSIONS_DEFAULT))},
                       {"distanceFunction", distance});
    return true;
}

bool vector_policy_check(Arena *arena, Json given, Json current, Json *checked, Error *error) {
    if (!json_is_given(given))
        return true;
    Json embeddings;
    if (!check_entries(arena, given, "vectorEmbeddings", check_embedding, &embeddings, error))
        return false;
    JSON_EACH (stored, json_field(current, "vectorEmbeddings")) {
        Json wanted = find_in(arena, embeddings, stored.value);
        if (json_is_defined(wanted) && !json_equal(wanted, stored.value))
            return error_bad_request(error, "The vector embedding at '%.*s' cannot be changed.",
                                     SLICE_ARGS(json_text(json_field(wanted, "path"))));
    }
    *checked = JSON_OBJECT_OF(arena, {"vectorEmbeddings", embeddings});
    return true;
}

static bool check_language(Json given, Json *language, Error *error) {
    return setting_choice(given, "Orrery analyses only English, so a full-text language",
                          CHOICES("en-US"), language, error) ||
           error_wrap(error, "The full-text policy contains an unsupported language");
}

static bool check_text_path(Arena *arena, Json given, Json *checked, Error *error) {
    Json language = json_undefined(), named = json_field(given, "language");
    if (json_is_given(named) && !check_language(named, &language, error))
        return false;
    *checked = JSON_OBJECT_OF(arena, {"path", json_field(given, "path")}, {"language", language});
    return true;
}

bool text_policy_check(Arena *arena, Json given, Json current, Json *checked, Error *error) {
    (void)current;
    if (!json_is_given(given))
        return true;
    Json language, paths;
    if (!check_language(json_field(given, "defaultLanguage"), &language, error) ||
        !check_entries(arena, given, "fullTextPaths", check_text_path, &paths, error))
        return false;
    *checked = JSON_OBJECT_OF(arena, {"defaultLanguage", language}, {"fullTextPaths", paths});
    return true;
}

static bool missing_from_policy(Json index, const char *policy, Error *error) {
    return error_bad_request(error, "The index on '%.*s' needs that path in the container's %s.",
                             SLICE_ARGS(json_text(json_field(index, "path"))), policy);
}

bool search_indexes_check(Arena *arena, Json body, Error *error) {
    Json indexing = json_field(body, "indexingPolicy");
    Json embeddings = json_field(json_field(body, "vectorEmbeddingPolicy"), "vectorEmbeddings");
    JSON_EACH (index, json_field(indexing, "vectorIndexes")) {
        Json embedding = find_in(arena, embeddings, index.value);
        if (!json_is_defined(embedding))
            return missing_from_policy(index.value, "vectorEmbeddingPolicy", error);
        if (slice_is_nocase(json_text(json_field(index.value, "type")), "flat") &&
            json_number_or(json_field(embedding, "dimensions"), 0) > FLAT_DIMENSIONS_MAX)
            return error_bad_request(error, "A flat vector index takes at most %d dimensions.",
                                     FLAT_DIMENSIONS_MAX);
    }
    Json text_paths = json_field(json_field(body, "fullTextPolicy"), "fullTextPaths");
    JSON_EACH (index, json_field(indexing, "fullTextIndexes")) {
        if (!json_is_defined(find_in(arena, text_paths, index.value)))
            return missing_from_policy(index.value, "fullTextPolicy", error);
    }
    return true;
}
