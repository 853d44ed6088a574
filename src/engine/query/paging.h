/* engine/query/paging.h: what a request says about its page, for containers and lists alike. */
#pragma once
#include "engine/query.h"
#include "engine/query/token.h"

/* With the page's limits, the first of which starts to run now, but no statement or sources. */
Execution paging_begin(const QueryRequest *request, const Clock *clock);

/* Where the request's resumeFilter lets the rows start. NULL if it has none. */
MUST_USE bool paging_floor(const QueryRequest *request, const Select *select, Arena *arena,
                           const Position **floor, Error *error);

/* Fills in the result's rows and continuation. */
MUST_USE bool paging_finish(const QueryRequest *request, const Page *page,
                            const Continuation *continuation, Slice owner, Arena *arena,
                            QueryPage *result, Error *error);

static inline Slice query_text(const QueryRequest *request) {
    return request->text.size ? request->text : SLICE("SELECT * FROM c");
}
