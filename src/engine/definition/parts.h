/* engine/definition/parts.h: what the files behind engine/definition.h share. */
#pragma once
#include "engine/definition.h"

/* Finds `given` among the NULL-ended `names`, in any letter case, and yields the service's
 * spelling. The first name is the default. */
MUST_USE bool setting_choice(Json given, const char *what, const char *const *names, Json *chosen,
                             Error *error);
#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* True if the setting is omitted, or has that type. */
MUST_USE bool setting_typed(Json given, JsonType type, const char *what, Error *error);
/* A path made of property names. */
MUST_USE bool setting_path(Arena *arena, Json given, const char *what, JsonPath *path,
                           Error *error);

MUST_USE bool container_body_check(Arena *arena, Json given, Json current, Json *checked,
                                   Error *error);

/* Each takes one property of a container, and its stored value in a replace. */
MUST_USE bool vector_policy_check(Arena *arena, Json given, Json current, Json *checked,
                                  Error *error);
MUST_USE bool text_policy_check(Arena *arena, Json given, Json current, Json *checked,
                                Error *error);
/* Each vector or full-text index of a checked container needs its path in the matching policy. */
MUST_USE bool search_indexes_check(Arena *arena, Json body, Error *error);
