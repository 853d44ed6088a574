/* engine/change_feed.h: a range's changes, in the order of their commits. */
#pragma once
#include "engine/routing.h"

typedef enum { FEED_FROM_BEGINNING, FEED_FROM_NOW, FEED_AFTER_LSN } FeedStart;

typedef struct {
    Target target;      /* Must lie within one range. */
    bool all_versions;  /* With deletes; otherwise each live item's latest version. */
    bool with_metadata; /* Latest versions too come as {"current", "metadata"}. */
    FeedStart start;
    uint64_t after_lsn;
    int64_t since_s;   /* If not 0, changes made before this time are left out. */
    int64_t max_items; /* As in a query. A page never ends inside a transaction. */
} FeedRequest;

typedef struct {
    Json rows;    /* An array, in the wire shape of its mode. Empty when caught up. */
    uint64_t lsn; /* Where to resume. */
} FeedPage;

MUST_USE bool change_feed_read(const Container *container, const FeedRequest *request, Call *call,
                               FeedPage *page, Error *error);
