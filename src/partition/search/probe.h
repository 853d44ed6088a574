/* partition/search/probe.h: a filter as spans of terms, each with the number of its postings. */
#pragma once
#include "partition/index/postings/cursor.h"
#include "partition/index/term_format.h"
#include "partition/index/terms.h"
#include "partition/search.h"

/* A view's index, for one search. */
typedef struct {
    View *view;
    Arena *arena;
    PostingReader reader;
    PostingCursor *cursor; /* For any job that finishes with it at once. */
    LIST(PostingCursor *) cursors;
    uint64_t items; /* That the partition holds. */
} Index;

/* Reads nothing until it is given a cursor. It may not be moved. */
void index_begin(Index *index, View *view, Arena *arena);
PostingCursor *index_cursor(Index *index);
/* False if any read has failed. */
MUST_USE bool index_check(const Index *index, Error *error);
void index_end(Index *index);

/* The span of one term, and of all that start with `prefix`. */
TermSpan span_of_term(Arena *arena, Slice term);
TermSpan span_of_prefix(Arena *arena, Slice prefix);
/* The term that every item with a value in the family has. */
TermSpan span_of_family(Arena *arena, Family family);
uint64_t span_count(Index *index, TermSpan span);

/* For a leaf that tests a value: the terms after `lead` that may pass it. */
TermSpan span_of_leaf(Arena *arena, Slice lead, const Filter *leaf);
bool filter_is_equality(const Filter *filter);

typedef enum {
    PROBE_TERM, /* Its postings come by number, each item once. */
    PROBE_SPAN,
    PROBE_MISSING, /* The indexed items that lack the span's one term. */
    PROBE_ALL,
    PROBE_ANY,
} ProbeKind;

typedef struct Probe Probe;
struct Probe {
    ProbeKind kind;
    TermSpan span;
    LIST(Probe) parts;
    uint64_t estimate; /* At least the number of items that it finds. */
    uint64_t cost;     /* Of listing them, in postings. */
    size_t leaves;
    bool exact; /* It finds no item that fails the filter. */
    bool once;  /* `estimate` is the very number that it finds. */
};

/* A PROBE_ALL of the filter, which may be NULL. */
Probe probe_make(Index *index, const Filter *filter);
/* Narrows it to a partition key or a prefix of one, unless that is empty. */
void probe_add_key(Index *index, Probe *probe, Slice key);

/* The same test on an item itself. */
bool filter_passes(const Filter *filter, IndexedItem *item);
