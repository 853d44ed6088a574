/* partition/index/postings.h: a physical partition's index: for each term, its items' numbers. */
#pragma once
#include "store/store.h"

typedef struct Postings Postings;
/* The postings as they were at one moment. It needs no store snapshot, and any thread may read it.
 */
typedef struct PostingsView PostingsView;

/* Owns every key under `prefix`, which it copies. NULL on failure. */
MUST_USE Postings *postings_open(Store *store, Slice prefix, Error *error);

/* The partition's one writer calls these two around each commit, with the IndexChange.edits of its
 * writes in order. Staging adds to `batch` what makes them durable, and changes nothing else. If
 * that is committed, applying must follow, and shows them to later views. */
void postings_stage(Postings *postings, StoreBatch *batch, const SliceList *edits);
void postings_apply(Postings *postings, const SliceList *edits);

/* Takes constant time. Views are closed before the postings are. */
MUST_USE PostingsView *postings_view_open(Postings *postings);
void postings_view_close(PostingsView *view);

/* Does one bounded step of writing out or merging, beside the writer and readers, and sets *worked
 * if there was any to do. Any thread may call it. `idle` says that writes have paused. After a
 * failure the postings are still whole, and the next call tries again. */
MUST_USE bool postings_maintain(Postings *postings, bool idle, bool *worked, Error *error);
/* True when maintenance has fallen so far behind that a writer should do a step itself. */
bool postings_is_behind(const Postings *postings);

/* Writes nothing. Accepts NULL. */
void postings_close(Postings *postings);
