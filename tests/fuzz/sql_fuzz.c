/* Query text: planned, then run for a few pages, on one range and across them all. */
#include "base/encoding.h"
#include "support/server.h"

enum { PAGES_MAX = 3 };

static void read_pages(Arena *arena, Slice text, const char *range) {
    Slice continuation = {0};
    for (int page = 0; page == 0 || (continuation.size && page < PAGES_MAX); page++) {
        HttpResponse response = server_query(arena, text, range, continuation);
        require(page == 0 || response.status == STATUS_OK ||
                !slice_contains(response.body, SLICE("Invalid Continuation Token")));
        continuation = http_header(&response.headers, "x-ms-continuation");
    }
}

void fuzz_one(Arena *arena, Slice input) {
    Slice text = slice_head(input, utf8_valid_size(input));
    server_plan(arena, text);
    read_pages(arena, text, "0");
    read_pages(arena, text, NULL);
}
