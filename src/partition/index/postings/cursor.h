/* partition/index/postings/cursor.h: reads several runs as one, in either direction. An addition
 * and a removal of the same posting cancel. Used by one thread at a time. */
#pragma once
#include "partition/index/postings.h"
#include "partition/index/postings/run.h"

typedef struct PostingCursor PostingCursor;

/* What a family of cursors shares. After a failure they all end early, so check once, when done. */
typedef struct {
    RunSet *runs;
    bool once; /* Nothing will be read twice, so keep it out of the cache. */
    uint64_t postings_read;
    bool failed;
    Error error;
} PostingReader;

/* Sorts the view's latest commits, if nobody has yet. The caller releases the result. */
MUST_USE RunSet *postings_view_runs(const PostingsView *view);

/* The terms from `start` up to, but not including, `end`. An absent `end` sets no bound. */
typedef struct {
    Slice start, end;
} TermSpan;

/* It yields nothing until it is placed. */
MUST_USE PostingCursor *cursor_open(PostingReader *reader);
/* Accepts NULL. */
void cursor_close(PostingCursor *cursor);

/* Borrows the span. Going forward the next posting is the first at or after `from`, and going
 * backward the last before it. `from` lies within the span, or is NULL for the span's own edge. */
void cursor_place(PostingCursor *cursor, TermSpan span, StoreDirection direction,
                  const Posting *from);
/* The posting holds until the next call on the cursor. */
MUST_USE bool cursor_next(PostingCursor *cursor, Posting *posting);
/* The same, but only if the next is at hand and has the last one's term. */
MUST_USE bool cursor_next_in_entry(PostingCursor *cursor, Posting *posting);
/* In a span of one term: passes over what precedes `number`, in the cursor's direction. */
void cursor_skip_to(PostingCursor *cursor, uint64_t number);

/* How many postings precede `key`, in logarithmic time. The cursor must then be placed anew. */
int64_t cursor_rank(PostingCursor *cursor, const Posting *key);
uint64_t cursor_count(PostingCursor *cursor, TermSpan span);
