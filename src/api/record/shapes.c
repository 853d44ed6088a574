#include "api/record/shapes.h"

#include <ctype.h>

#include "api/record/recorder.h"
#include "base/map.h"
#include "json/build.h"

static const char *const write_names[] = {
    [ITEM_CREATE] = "create", [ITEM_UPSERT] = "upsert", [ITEM_REPLACE] = "replace",
    [ITEM_PATCH] = "patch",   [ITEM_DELETE] = "delete",
};

/* `levels` is how many of the partition key's paths the application gave values for. */
static void record(const Exchange *exchange, Json request, size_t levels) {
    Arena *arena = exchange->arena;
    const Container *container = exchange->container;
    Json all_paths = json_field(json_field(container->definition.body, "partitionKey"), "paths");
    Json paths[KEY_PATHS_MAX];
    for (size_t i = 0; i < KEY_PATHS_MAX; i++)
        paths[i] = i < levels ? json_at(all_paths, i) : json_undefined();
    bool is_scoped = levels && !container->definition.rules.key.fixed;
    Json place = JSON_OBJECT_OF(
        arena, {"db", json_string(container->link.steps[1].name)},
        {"container", json_string(container->link.steps[2].name)},
        {"by", is_scoped ? json_array(arena, paths, KEY_PATHS_MAX) : json_undefined()});
    recorder_count(exchange->recorder, json_merge(arena, request, place));
}

void record_operation(const Exchange *exchange, const ItemOperation *operation) {
    Arena *arena = exchange->arena;
    if (!exchange->recorder)
        return;
    if (operation->verb == ITEM_READ)
        record(exchange, JSON_OBJECT_OF(arena, {"read", json_boolean(true)}), KEY_PATHS_MAX);
    else
        record(exchange,
               JSON_OBJECT_OF(arena, {"write", json_boolean(true)},
                              {"operation", json_string_of(write_names[operation->verb])}),
               0);
}

void record_transaction(const Exchange *exchange) {
    if (exchange->recorder)
        record(exchange, JSON_OBJECT_OF(exchange->arena, {"transaction", json_boolean(true)}),
               KEY_PATHS_MAX);
}

static bool is_word_byte(char byte) {
    return isalnum((unsigned char)byte) || byte == '_' || byte == '@';
}

/* The words that follow TOP, OFFSET or LIMIT. */
static Map row_count_words(Arena *arena, Slice text) {
    Map words = {0};
    Slice previous = {0};
    while ((text = slice_trim(text)).size) {
        size_t size = 1;
        while (size < text.size && is_word_byte(text.data[0]) && is_word_byte(text.data[size]))
            size++;
        Slice word = slice_head(text, size);
        if (slice_is_nocase(previous, "TOP") || slice_is_nocase(previous, "OFFSET") ||
            slice_is_nocase(previous, "LIMIT"))
            map_add(&words, arena, word);
        previous = word;
        text = slice_skip(text, size);
    }
    return words;
}

/* The advisor draws the other values from the items. */
static Json parameters_without_values(Arena *arena, const QueryRequest *request) {
    Map row_counts = row_count_words(arena, request->text);
    JsonBuilder parameters = json_builder(arena);
    json_open_array(&parameters);
    JSON_EACH (parameter, request->parameters) {
        Json name = json_field(parameter.value, "name");
        Json value = json_field(parameter.value, "value");
        bool is_row_count = value.type == JSON_NUMBER && map_find(&row_counts, json_text(name));
        json_add(&parameters, JSON_OBJECT_OF(arena, {"name", name},
                                             {"value", is_row_count ? value : json_undefined()}));
    }
    return json_finish(&parameters);
}

/* SDKs give all the requests of one query one correlated id. Without it, a query counts when it is
 * sent to no range in particular. */
static bool starts_query(const Exchange *exchange, const QueryRequest *request, bool is_plan) {
    if (request->continuation.size)
        return false;
    Slice activity = exchange_header(exchange, "x-ms-cosmos-correlated-activityid");
    if (activity.size)
        return recorder_is_new_activity(exchange->recorder, activity);
    return !is_plan && (!request->target.has_range_id || request->target.key);
}

void record_query(const Exchange *exchange, const QueryRequest *request, bool is_plan) {
    Arena *arena = exchange->arena;
    if (!exchange->recorder || !request->text.size || !starts_query(exchange, request, is_plan))
        return;
    record(exchange,
           JSON_OBJECT_OF(arena, {"query", json_string(request->text)},
                          {"parameters", parameters_without_values(arena, request)}),
           request->target.key ? request->target.key->count : 0);
}
