/* A policy's spatial, vector and full-text indexes. They are checked and kept, and the functions
 * that they would speed up read the items. */
#include "partition/index/policy_tree.h"

typedef struct {
    Json container; /* Undefined if there is none to check against. */
    Json entry;
    Slice text;
    JsonPath path;
} Entry;

static bool is_one_of(Json value, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (slice_is_nocase(json_text(value), names[i]))
            return true;
    return false;
}

static bool check_spatial(const Entry *entry, Error *error) {
    static const char *const types[] = {"Point", "LineString", "Polygon", "MultiPolygon"};
    if (entry->path.items[entry->path.count - 1].kind < STEP_SCALAR)
        return error_bad_request(error, "it must end in /? or /*.");
    JSON_EACH (property, json_field(entry->container, "computedProperties"))
        if (slice_equal(json_text(json_field(property.value, "name")), entry->path.items[0].name))
            return error_bad_request(error, "a computed property cannot be spatially indexed.");
    Json listed;
    if (!policy_list(entry->entry, "types", &listed, error))
        return false;
    JSON_EACH (type, listed)
        if (!is_one_of(type.value, types, COUNT_OF(types)))
            return error_bad_request(
                error, "its types must be Point, LineString, Polygon or MultiPolygon.");
    return true;
}

static bool check_tuning(Json entry, const char *name, int least, int most, Error *error) {
    Json value = json_get(entry, slice_of(name));
    return !json_is_given(value) || json_is_integer(value, least, most) ||
           error_bad_request(error, "%s must be a whole number from %d to %d.", name, least, most);
}

static bool check_vector(const Entry *entry, Error *error) {
    static const char *const types[] = {"flat", "quantizedFlat", "diskANN"};
    Json type = json_field(entry->entry, "type");
    if (!is_one_of(type, types, COUNT_OF(types)))
        return error_bad_request(error, "its type must be flat, quantizedFlat or diskANN.");
    return check_tuning(entry->entry, "quantizationByteSize", 1, 512, error) &&
           check_tuning(entry->entry, "indexingSearchListSize", 10, 500, error);
}

static const struct {
    const char *list;
    bool (*check)(const Entry *, Error *);
} kinds[] = {
    {"spatialIndexes", check_spatial},
    {"vectorIndexes", check_vector},
    {"fullTextIndexes", NULL},
};

enum { SPECIAL_INDEXES_MAX = 100 }; /* Of each kind. */

bool policy_check_special(Arena *arena, Json given, Json container, Error *error) {
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const char *name = kinds[i].list;
        Json list;
        if (!policy_list(given, name, &list, error))
            return false;
        if (json_count(list) > SPECIAL_INDEXES_MAX)
            return error_bad_request(error, "%s has more than %d entries.", name,
                                     SPECIAL_INDEXES_MAX);
        Map seen = {0};
        JSON_EACH (member, list) {
            Entry entry = {container, member.value};
            if (!policy_entry_path(entry.entry, name, &entry.text, error) ||
                !json_path_parse(arena, entry.text, &entry.path, error))
                return false;
            if (!map_add(&seen, arena, entry.text))
                return error_bad_request(error, "%s repeats the path '%.*s'.", name,
                                         SLICE_ARGS(entry.text));
            if (kinds[i].check && !kinds[i].check(&entry, error))
                return error_wrap(error, "'%.*s' in %s", SLICE_ARGS(entry.text), name);
        }
    }
    return true;
}
