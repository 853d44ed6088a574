/* partition/item.h: one version of an item, and the rules that decide who sees it. */
#pragma once
#include "partition/key.h"

typedef struct {
    uint64_t number;   /* Unique in the container, kept for life; the tail of its _rid. */
    uint64_t lsn;      /* Of the commit that wrote this version. */
    int64_t written_s; /* _ts */
    uint32_t size;  /* Of its compact JSON without system properties: what limits and RU count. */
    int32_t ttl_s;  /* Its own "ttl": positive, TTL_NEVER, or 0 if it has none. */
    bool unindexed; /* Written under the indexing directive Exclude. */
    Slice epk, key; /* `key` is PartitionKey.encoded. */
    Json body;      /* With the system properties. */
} Item;

enum { TTL_OFF = 0, TTL_NEVER = -1 };

typedef LIST(uint64_t) NumberList;

/* A delete by partition key that has not been carried out yet. */
typedef struct {
    Slice key;
    uint64_t number_max; /* Items created later are spared. */
} Purge;

/* Expired and purged items vanish at once, though they are stored until they are reaped. */
typedef struct {
    int64_t now_s;
    int32_t default_ttl_s; /* Positive, TTL_NEVER or TTL_OFF. */
    const Purge *purges;
    size_t purge_count;
} Visibility;

bool item_is_expired(const Item *item, const Visibility *visibility);
bool item_is_visible(const Item *item, const Visibility *visibility);

/* The part of a physical partition that a request may see. */
typedef struct {
    EpkRange range;
    Slice key; /* PartitionKey.encoded of a key or prefix; empty for every key. */
} Scope;

bool scope_holds(const Scope *scope, Slice epk, Slice key);

/* The stored form. A decoded item borrows `bytes`; its body is trusted to the store's checksums. */
void item_encode(Buffer *out, const Item *item);
MUST_USE bool item_decode(Slice bytes, uint64_t number, Item *item, Error *error);
