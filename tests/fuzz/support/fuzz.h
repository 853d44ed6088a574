/* What every fuzz target uses. A target defines fuzz_one, and states what must hold with require.
 */
#pragma once
#include "base/error.h"
#include "json/json.h"

/* The arena is freed afterwards. */
void fuzz_one(Arena *arena, Slice input);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define require(condition) assert(condition)

/* A refusal blames the input, and can be sent to a client. */
void require_refusal(const Error *error);
/* The value's stored form is well made, and its text parses back to it. */
void require_sound(Arena *arena, Json value);

/* For a target's own constants. The value lives as long as the program. */
Json fuzz_json(const char *text);
Arena *fuzz_lasting_arena(void);
