/* cli/import/bulk.h: one request that upserts or deletes items of one range. */
#pragma once
#include "cli/client.h"

enum { BULK_ITEMS_MAX = 100, BULK_SIZE_MAX = 1 * MB };

typedef struct BulkItem BulkItem;
struct BulkItem {
    BulkItem *next;
    uint64_t line;
    Slice epk, key, body; /* The key as in a header; the body as text. */
    Status status;        /* How its last request ended. */
    bool deletes;         /* The body is then an id. */
    char bytes[];
};

/* A string for `item` is the id of one to delete. Release it with free. `scratch` is reset. */
BulkItem *bulk_item_new(Arena *scratch, const PartitionKey *key, Json item, uint64_t line);
/* What it adds to a request, at most. */
size_t bulk_item_size(const BulkItem *item);

typedef struct {
    double charge;
    uint32_t retry_after_ms; /* If any item was throttled. */
    bool range_gone;
} BulkOutcome;

/* Sends the list, which is within the limits above or is one item. An item's status is then 200 or
 * 201, or else it is to be sent again. False if sending one again would not help. */
MUST_USE bool bulk_send(Client *client, Slice container, Slice range, BulkItem *items, Arena *arena,
                        BulkOutcome *outcome, Error *error);
