/* Batch bodies, in JSON and HybridRow. Mutations rarely keep a record's CRC, so each input is also
 * tried as a bare row, inside a stream that is framed here. */
#include <zlib.h>

#include "api/nosql/batch_codec.h"
#include "api/nosql/hybridrow.h"
#include "base/encoding.h"
#include "support/fuzz.h"
#include "json/text.h"

static const KeyDefinition *definition(void) {
    static KeyDefinition made;
    Error error;
    if (!made.path_count)
        require(key_definition_parse(fuzz_lasting_arena(), fuzz_json("{\"paths\":[\"/shop\"]}"),
                                     &made, &error));
    return &made;
}

static Slice framed(Arena *arena, Slice row) {
    Buffer stream = buffer_in(arena);
    hybridrow_put_segment(&stream);
    buffer_add(&stream, SLICE("\x81\xF1\xD8\xFF\x7F"));
    uint32_t header[] = {htole32(row.size), htole32(crc32_z(0, (const Bytef *)row.data, row.size))};
    buffer_add(&stream, slice_make(header, sizeof header));
    buffer_add(&stream, row);
    return arena_copy(arena, buffer_slice(&stream));
}

static void decode_and_answer(Arena *arena, Slice body) {
    BatchRequest request = {0};
    Error error;
    if (!batch_decode(arena, definition(), body, &request, &error)) {
        require_refusal(&error);
        return;
    }
    require(request.count >= 1 && request.count <= BATCH_OPERATIONS_MAX);
    ItemResult results[BATCH_OPERATIONS_MAX];
    for (size_t i = 0; i < request.count; i++) {
        const ItemOperation *operation = &request.operations[i];
        require(utf8_is_valid(operation->id));
        results[i] = (ItemResult){STATUS_OK, operation->body, operation->id, .charge = 1};
    }
    Buffer answer = buffer_in(arena);
    require(batch_encode(&answer, arena, &request, results) == STATUS_OK);
    Json parsed;
    require(request.hybrid_row ||
            (json_parse_wrapped(arena, buffer_slice(&answer), JSON_DEPTH_MAX, &parsed, &error) &&
             json_count(parsed) == request.count));
}

void fuzz_one(Arena *arena, Slice input) {
    decode_and_answer(arena, input);
    decode_and_answer(arena, framed(arena, input));
}
