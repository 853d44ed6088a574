#include "support/fuzz.h"

#include "base/encoding.h"
#include "json/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Arena arena = {0};
    fuzz_one(&arena, slice_make(data, size));
    arena_free(&arena);
    return 0;
}

void require_refusal(const Error *error) {
    Slice message = slice_of(error->message);
    require(error->status >= STATUS_BAD_REQUEST && error->status < STATUS_INTERNAL);
    require(message.size && utf8_is_valid(message));
}

void require_sound(Arena *arena, Json value) {
    Buffer stored = buffer_in(arena);
    json_encode(&stored, value);
    Json decoded, parsed;
    require(json_decode(buffer_slice(&stored), &decoded));
    Slice text = json_to_text(arena, decoded);
    require(text.size == json_text_size(value));
    Error error;
    require(json_parse(arena, text, &parsed, &error));
    require(json_equal(parsed, value));
}

Arena *fuzz_lasting_arena(void) {
    static Arena arena;
    return &arena;
}

Json fuzz_json(const char *text) {
    Json value;
    Error error;
    require(json_parse(fuzz_lasting_arena(), slice_of(text), &value, &error));
    return value;
}
