/* cli/import/loader.h: upserts items in bulk, on several connections. Each range has a queue of its
 * own, so one that is throttled does not hold the others up. Splits and merges are followed. */
#pragma once
#include "cli/client.h"

typedef struct Loader Loader;

typedef struct {
    uint64_t created, replaced;
    double charge;
    int64_t throttled_us; /* How long some range or other was waiting out a 429. */
    size_t range_count;
} LoaderTotals;

/* Called a few times a second, on the thread that adds and finishes. */
typedef void (*LoaderWatcher)(void *context, const LoaderTotals *totals);

typedef struct {
    const ClientOptions *server;
    Slice container; /* Its path. */
    size_t connections;
    LoaderWatcher watch;
    void *context;
} LoaderOptions;

/* Borrows what the options point to. NULL on failure. */
MUST_USE Loader *loader_open(const LoaderOptions *options, Error *error);

/* Copies the item, and waits if the queues are full. False once any item has been refused; that
 * error's message names the item's `line`. */
MUST_USE bool loader_add(Loader *loader, const PartitionKey *key, Json item, uint64_t line,
                         Error *error);
/* The same for deleting an item, which need not exist. It counts as replaced. */
static inline bool loader_delete(Loader *loader, const PartitionKey *key, Slice id, Error *error) {
    return loader_add(loader, key, json_string(id), 0, error);
}
/* Waits until every item is stored. */
MUST_USE bool loader_finish(Loader *loader, Error *error);

/* Drops what has not been sent yet. */
LoaderTotals loader_close(Loader *loader);
