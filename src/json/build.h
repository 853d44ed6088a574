/* json/build.h: makes arrays and objects in an arena. What is added is copied, and an undefined
 * element or property is left out. The caller keeps an object's names distinct. */
#pragma once
#include "json/json.h"

typedef struct {
    Buffer bytes;
    size_t open; /* Where the innermost unclosed value's count is, or 0. */
} JsonBuilder;

static inline JsonBuilder json_builder(Arena *arena) {
    return (JsonBuilder){.bytes = buffer_in(arena)};
}

/* Each opens the root, an array's next element, or the property just named by json_name. */
void json_open_array(JsonBuilder *builder);
void json_open_object(JsonBuilder *builder);
void json_name(JsonBuilder *builder, Slice name);
void json_close(JsonBuilder *builder);

void json_add(JsonBuilder *builder, Json element);
void json_put(JsonBuilder *builder, Slice name, Json value);

/* Closes whatever is still open. */
Json json_finish(JsonBuilder *builder);

typedef struct {
    const char *name;
    Json value;
} JsonProperty;

Json json_array(Arena *arena, const Json *elements, size_t count);
Json json_object(Arena *arena, const JsonProperty *properties, size_t count);

/* JSON_OBJECT_OF(arena, {"id", json_string(id)}, {"size", json_number(3)}) */
#define JSON_OBJECT_OF(arena, ...)                                                                 \
    json_object(arena, (JsonProperty[]){__VA_ARGS__}, COUNT_OF(((JsonProperty[]){__VA_ARGS__})))
#define JSON_ARRAY_OF(arena, ...)                                                                  \
    json_array(arena, (Json[]){__VA_ARGS__}, COUNT_OF(((Json[]){__VA_ARGS__})))

/* A copy of `object` with one property set in its place or added last; undefined removes it. */
Json json_with(Arena *arena, Json object, Slice name, Json value);
/* A copy of `object` with every property of `changes`, of which there should be few, set so. */
Json json_merge(Arena *arena, Json object, Json changes);
