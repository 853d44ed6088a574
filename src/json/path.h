/* json/path.h: the paths of partition keys, unique keys and indexing policies, such as
 * /address/"post code" or /lines/[]/sku/?. */
#pragma once
#include "base/error.h"
#include "json/json.h"

typedef enum {
    STEP_NAME,
    STEP_ELEMENTS, /* []: every element of an array. */
    STEP_SCALAR,   /* ?: the value here, in an indexing policy. */
    STEP_SUBTREE,  /* *: everything from here down, in an indexing policy. */
} JsonStepKind;

typedef struct {
    JsonStepKind kind;
    Slice name;
} JsonStep;

typedef LIST(JsonStep) JsonPath;

/* A name may be in double quotes, as a JSON string, or in single quotes. ? and * must come last. */
MUST_USE bool json_path_parse(Arena *arena, Slice text, JsonPath *path, Error *error);
/* Quotes only the names that need it. */
void json_path_print(Buffer *out, const JsonPath *path);

bool json_path_equal(const JsonPath *a, const JsonPath *b);
/* Made of names alone. */
bool json_path_is_plain(const JsonPath *path);
/* Follows a plain path. */
Json json_path_get(const JsonPath *path, Json root);
