/* engine/container/layout.h: what the catalog stores about where a container's items lie. */
#pragma once
#include "engine/engine.h"
#include "partition/item.h"

typedef struct {
    uint32_t id;
    EpkRange bounds;
    Json parents;
    uint64_t storage_id;
    Json built;      /* The container's body that its index is for; undefined once it is current. */
    double share_ru; /* Its own RU/s; 0 while the shares are equal. */
    int64_t created_s;
} RangePlan;

typedef struct {
    uint64_t version;
    uint32_t next_range_id;
    LIST(RangePlan) ranges;
    JsonList history;
    LIST(Purge) purges;
} Layout;

/* Equal slices of the hash space, each with a fresh storage id. */
Layout layout_even(Engine *engine, const KeyDefinition *key, size_t count, Arena *arena);

/* The result borrows `stored`. */
Layout layout_decode(Arena *arena, Json stored);
Json layout_encode(Arena *arena, const Layout *layout);

/* Notes that its index is for the body `built`, when the container's is `current`. */
void range_plan_set_built(RangePlan *range, Json built, Json current);
