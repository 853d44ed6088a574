/* Continuation tokens. The first byte picks a query, and the rest is a token's content. Mutations
 * would never keep the checksum, so the content is also tried with a right one. */
#include "base/bytes.h"
#include "base/encoding.h"
#include "support/server.h"
#include "json/text.h"

static const char *const queries[] = {
    "SELECT * FROM c",
    "SELECT c.id FROM c ORDER BY c.s",
    "SELECT TOP 9 c.id FROM c WHERE c.n > 1 ORDER BY c.n DESC",
    "SELECT DISTINCT VALUE c.s FROM c",
    "SELECT c.s, COUNT(1) AS n FROM c GROUP BY c.s",
    "SELECT VALUE x FROM c JOIN x IN c.l OFFSET 1 LIMIT 20",
    "SELECT VALUE SUM(c.n) FROM c",
    "SELECT c.id FROM c WHERE c.pk IN (1, 2) AND STARTSWITH(c.s, 'V')",
};

static Slice owner(void) {
    static Slice rid;
    if (!rid.data) {
        Arena *arena = fuzz_lasting_arena();
        Slice body = server_send_signed(arena, (HttpRequest){SLICE("GET"), SLICE(SHOP)}).body;
        rid = json_text(json_field(fuzz_json(arena_copy(arena, body).data), "_rid"));
    }
    return rid;
}

static Slice sealed(Arena *arena, Slice content) {
    Buffer bytes = buffer_in(arena), text = buffer_in(arena);
    buffer_add(&bytes, content);
    put_u64(&bytes, slice_hash(content, slice_hash(owner(), 0)));
    base64_encode(&text, buffer_slice(&bytes));
    return buffer_slice(&text);
}

void fuzz_one(Arena *arena, Slice input) {
    static bool seal_is_right;
    if (!seal_is_right) {
        Slice beginning = sealed(arena, SLICE("\1\0\0\0\0\0"));
        seal_is_right =
            server_query(arena, slice_of(queries[0]), "0", beginning).status == STATUS_OK;
        require(seal_is_right);
    }
    ByteReader reader = {input};
    Slice query = slice_of(queries[take_byte(&reader) % COUNT_OF(queries)]);
    server_query(arena, query, "0", reader.rest);
    server_query(arena, query, "0", sealed(arena, reader.rest));
    server_query(arena, query, NULL, sealed(arena, reader.rest));
}
