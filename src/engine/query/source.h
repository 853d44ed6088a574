/* engine/query/source.h: one range's items, as a query's source. */
#pragma once
#include "engine/items.h"
#include "engine/routing.h"
#include "sql/access/access.h"
#include "sql/execute.h"

typedef struct {
    ItemSource source; /* First, so that a pointer to it is one to the whole. */
    const Range *range;
    const Access *access;
    View *view;
    SearchSpec spec;            /* With no start. */
    const PendingList *pending; /* Their stored versions are left out. */
    bool prices_reads;          /* Into `read_ru`: what point reads of the items would cost. */
    const Clock *stopwatch;     /* If given, the work is timed. */

    Search *search;
    SearchSpec running;
    SearchPosition start;
    SearchHit hit;
    size_t items_priced;
    double read_ru;
    int64_t lookup_us, load_us;
} RangeSource;

/* The caller has filled in everything down to `stopwatch`, except `source`. */
void range_source_open(RangeSource *source);
/* Closes the view too. */
void range_source_close(RangeSource *source);
