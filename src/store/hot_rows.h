/* store/hot_rows.h: the latest values of small rows that were read lately. It answers for any
 * snapshot that is new enough to hold the same value. Any thread may call it. */
#pragma once
#include "store/store.h"

typedef struct HotRows HotRows;

MUST_USE HotRows *hot_rows_open(size_t bytes);
void hot_rows_close(HotRows *cache);

/* Counts the commits that have ended. A read takes it first, and then the state that it reads. */
uint64_t hot_rows_epoch(const HotRows *cache);

/* Copies the value into `arena`. False if the store must be asked. */
MUST_USE bool hot_rows_get(HotRows *cache, uint64_t epoch, Slice key, Arena *arena, Slice *value);
/* Tells what the store answered. */
void hot_rows_offer(HotRows *cache, uint64_t epoch, Slice key, Slice value);

/* Every commit of the store stands between these two. */
void hot_rows_begin_commit(HotRows *cache, const StoreBatch *batch);
void hot_rows_end_commit(HotRows *cache, const StoreBatch *batch, bool succeeded);
