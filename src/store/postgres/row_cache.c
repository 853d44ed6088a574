#include "store/postgres/row_cache.h"

#include <pthread.h>
#include <uthash.h>
#include <utlist.h>

#include "base/memory.h"

typedef struct Row Row;
struct Row {
    RowCache *cache;
    UT_hash_handle hh;
    Row *prev, *next;
    uint64_t version;
    bool is_current; /* It is good for every later version too. */
    Slice key, value;
    char bytes[];
};

struct RowCache {
    Row *rows;
    uint64_t latest;
};

static struct {
    pthread_mutex_t lock; /* Guards every cache. */
    Row *by_use;          /* The stalest first. */
    size_t bytes;
} all = {PTHREAD_MUTEX_INITIALIZER};

RowCache *row_cache_open(void) {
    return NEW(RowCache);
}

void row_cache_close(RowCache *cache) {
    row_cache_reset(cache, 0);
    free(cache);
}

static Row *find(const RowCache *cache, Slice key) {
    Row *row;
    HASH_FIND(hh, cache->rows, key.data, key.size, row);
    return row;
}

static void forget(Row *row) {
    if (!row)
        return;
    HASH_DEL(row->cache->rows, row);
    DL_DELETE(all.by_use, row);
    all.bytes -= sizeof *row + row->key.size + row->value.size;
    free(row);
}

static void remember(RowCache *cache, uint64_t version, Slice key, Slice value) {
    if (value.size > CACHED_VALUE_MAX)
        return;
    size_t size = sizeof(Row) + key.size + value.size;
    while (all.bytes + size > ROW_CACHE_BYTES)
        forget(all.by_use);
    Row *row = memory_resize(NULL, size);
    *row = (Row){cache, .version = version, .is_current = version == cache->latest,
                 .key = slice_make(row->bytes, key.size)};
    memcpy(row->bytes, bytea(key).data, key.size);
    if (value.data)
        row->value = slice_make(memcpy(row->bytes + key.size, value.data, value.size), value.size);
    HASH_ADD_KEYPTR(hh, cache->rows, row->bytes, key.size, row);
    DL_APPEND(all.by_use, row);
    all.bytes += size;
}

bool row_cache_find(RowCache *cache, uint64_t version, Slice key, Arena *arena, Slice *value) {
    pthread_mutex_lock(&all.lock);
    Row *row = find(cache, bytea(key));
    bool is_good = row && (row->is_current ? row->version <= version : row->version == version);
    if (is_good) {
        DL_DELETE(all.by_use, row);
        DL_APPEND(all.by_use, row);
        if (arena)
            *value = row->value.data ? arena_copy(arena, row->value) : (Slice){0};
    }
    pthread_mutex_unlock(&all.lock);
    return is_good;
}

void row_cache_add(RowCache *cache, uint64_t version, Slice key, Slice value) {
    pthread_mutex_lock(&all.lock);
    Row *known = find(cache, bytea(key));
    if (!known || !known->is_current) {
        forget(known);
        remember(cache, version, key, value);
    }
    pthread_mutex_unlock(&all.lock);
}

/* Only rows that were read are kept up: most that are written never are. */
void row_cache_advance(RowCache *cache, uint64_t version, const NetEdits *net) {
    pthread_mutex_lock(&all.lock);
    cache->latest = version;
    for (Row *row = cache->rows, *next; net->lows.count && row; row = next) {
        next = row->hh.next;
        if (net_edits_drop(net, row->key))
            forget(row);
    }
    for (size_t i = 0; i < net->keys.count; i++) {
        Row *known = find(cache, net->keys.items[i]);
        if (known) {
            forget(known);
            remember(cache, version, net->keys.items[i], net->values.items[i]);
        }
    }
    pthread_mutex_unlock(&all.lock);
}

void row_cache_reset(RowCache *cache, uint64_t version) {
    pthread_mutex_lock(&all.lock);
    cache->latest = version;
    for (Row *row = cache->rows, *next; row; row = next) {
        next = row->hh.next;
        forget(row);
    }
    pthread_mutex_unlock(&all.lock);
}
