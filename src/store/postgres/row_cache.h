/* store/postgres/row_cache.h: rows of one partition that were read lately, each with the versions
 * that it is good for. It is exact, because every commit passes through it. All the caches of a
 * process share one budget, and the row used least lately goes first. */
#pragma once
#include "store/postgres/statement.h"

typedef struct RowCache RowCache;

enum { ROW_CACHE_BYTES = 64 << 20, CACHED_VALUE_MAX = 32 << 10 };

MUST_USE RowCache *row_cache_open(void);
void row_cache_close(RowCache *cache);

/* An absent row is remembered too: its value has no `data`. Copies the value into `arena`, unless
 * that is NULL. */
bool row_cache_find(RowCache *cache, uint64_t version, Slice key, Arena *arena, Slice *value);
void row_cache_add(RowCache *cache, uint64_t version, Slice key, Slice value);

/* Before anyone can ask for `version`, which `net` made of the latest one. */
void row_cache_advance(RowCache *cache, uint64_t version, const NetEdits *net);
/* Forgets every row, and takes `version` for the latest. */
void row_cache_reset(RowCache *cache, uint64_t version);
