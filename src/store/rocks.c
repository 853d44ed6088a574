#include "store/rocks.h"

#include <rocksdb/c.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"
#include "store/directory.h"
#include "store/hot_rows.h"

enum {
    CACHE_BYTES_DEFAULT = 256 * MB,
    HOT_ROWS_SHARE = 4, /* One part in so many; blocks get the rest. */
    /* A restart after a crash replays this much, so it also bounds start-up time. */
    MEMTABLE_BYTES = 32 * MB,
    IDLE_FLUSH_BYTES = 2 * MB,
    /* Each read costs more for every drop that is still in the memtable. */
    UNFLUSHED_DROPS_MAX = 64,
    /* Commits stop short of a full disk: RocksDB 7.8 can abort after a failed write to its log. */
    SPARE_DISK_BYTES = 8 * MB,
};

typedef struct {
    Store store;
    DataDirectory directory; /* Its path is NULL in memory. */
    rocksdb_t *db;
    HotRows *rows;
    rocksdb_env_t *memory_env;
    rocksdb_readoptions_t *read_latest;
    rocksdb_writeoptions_t *write[2]; /* By StoreDurability. */
    atomic_size_t unflushed_bytes, unflushed_drops;
    atomic_bool written_lately;
} Rocks;

struct StoreSnapshot {
    uint64_t epoch; /* Of the hot rows. */
    const rocksdb_snapshot_t *snapshot;
    rocksdb_readoptions_t *read;
};

typedef struct {
    StoreScan scan;
    rocksdb_readoptions_t *read;
    rocksdb_iterator_t *iterator;
    StoreDirection direction;
    enum { UNPLACED, BEFORE_ROW, ON_ROW } place;
    StoreSpan span;
    char bounds[];
} RocksScan;

static void report_full_disk(Error *error) {
    error_fill(error, STATUS_INSUFFICIENT_STORAGE, SUBSTATUS_NONE,
               "The server's disk is full. Reads still work, and writes will once there is space "
               "again.");
}

/* Takes RocksDB's message, which is NULL on success. */
static bool succeeded(char *message, Error *error) {
    if (!message)
        return true;
    if (strstr(message, "No space left") || strstr(message, "quota exceeded"))
        report_full_disk(error);
    else if (strstr(message, "Corruption"))
        error_fill(error, STATUS_INTERNAL, SUBSTATUS_NONE,
                   "A data file is damaged; restore from a backup. %s", message);
    else
        error_fill(error, STATUS_INTERNAL, SUBSTATUS_NONE, "The store failed. %s", message);
    rocksdb_free(message);
    return false;
}

static bool rocks_get(Store *store, const StoreSnapshot *snapshot, Slice key, Arena *arena,
                      Slice *value, Error *error) {
    Rocks *rocks = (Rocks *)store;
    uint64_t epoch = snapshot ? snapshot->epoch : hot_rows_epoch(rocks->rows);
    if (hot_rows_get(rocks->rows, epoch, key, arena, value))
        return true;
    char *message = NULL;
    rocksdb_pinnableslice_t *pinned = rocksdb_get_pinned(
        rocks->db, snapshot ? snapshot->read : rocks->read_latest, key.data, key.size, &message);
    if (pinned) {
        value->data = rocksdb_pinnableslice_value(pinned, &value->size);
        *value = arena_copy(arena, *value);
        rocksdb_pinnableslice_destroy(pinned);
        hot_rows_offer(rocks->rows, epoch, key, *value);
    }
    return succeeded(message, error);
}

static int edit_order(const void *left, const void *right) {
    const StoreEdit *a = *(const StoreEdit *const *)left, *b = *(const StoreEdit *const *)right;
    int order = slice_compare(a->key, b->key);
    return order ? order : ORDER_OF(a, b);
}

/* In the order of their keys, where that changes nothing: the memtable then needs no search for a
 * row that follows the one before. */
static const StoreEdit **order_edits(const StoreBatch *batch) {
    size_t count = batch->edits.count;
    const StoreEdit **edits = memory_zeroed(count + 1, sizeof(StoreEdit *));
    bool drops = false;
    for (size_t i = 0; i < count; i++) {
        edits[i] = &batch->edits.items[i];
        drops |= edits[i]->kind == STORE_DROP;
    }
    if (!drops)
        qsort((void *)edits, count, sizeof(StoreEdit *), edit_order);
    return edits;
}

static rocksdb_writebatch_t *encode_batch(Rocks *rocks, const StoreBatch *batch) {
    rocksdb_writebatch_t *writes = rocksdb_writebatch_create();
    const StoreEdit **edits = order_edits(batch);
    for (const StoreEdit **edit = edits; *edit; edit++) {
        Slice key = (*edit)->key, value = (*edit)->value;
        if ((*edit)->kind == STORE_PUT) {
            rocksdb_writebatch_put(writes, key.data, key.size, value.data, value.size);
        } else if ((*edit)->kind == STORE_DELETE) {
            rocksdb_writebatch_delete(writes, key.data, key.size);
        } else {
            rocksdb_writebatch_delete_range(writes, key.data, key.size, value.data, value.size);
            rocks->unflushed_drops++;
        }
    }
    free((void *)edits);
    return writes;
}

static bool rocks_commit(Store *store, const StoreBatch *batch, StoreDurability durability,
                         Error *error) {
    Rocks *rocks = (Rocks *)store;
    rocksdb_writebatch_t *writes = encode_batch(rocks, batch);
    size_t size;
    rocksdb_writebatch_data(writes, &size);
    if (rocks->directory.path && !directory_has_space(&rocks->directory, size + SPARE_DISK_BYTES)) {
        rocksdb_writebatch_destroy(writes);
        report_full_disk(error);
        return false;
    }
    char *message = NULL;
    hot_rows_begin_commit(rocks->rows, batch);
    rocksdb_write(rocks->db, rocks->write[durability], writes, &message);
    hot_rows_end_commit(rocks->rows, batch, !message);
    rocksdb_writebatch_destroy(writes);
    rocks->unflushed_bytes += size;
    rocks->written_lately = true;
    return succeeded(message, error);
}

static StoreSnapshot *rocks_snapshot_open(Store *store) {
    StoreSnapshot *snapshot = NEW(StoreSnapshot);
    snapshot->epoch = hot_rows_epoch(((Rocks *)store)->rows);
    snapshot->snapshot = rocksdb_create_snapshot(((Rocks *)store)->db);
    snapshot->read = rocksdb_readoptions_create();
    rocksdb_readoptions_set_snapshot(snapshot->read, snapshot->snapshot);
    return snapshot;
}

static void rocks_snapshot_close(Store *store, StoreSnapshot *snapshot) {
    rocksdb_readoptions_destroy(snapshot->read);
    rocksdb_release_snapshot(((Rocks *)store)->db, snapshot->snapshot);
    free(snapshot);
}

static StoreScan *rocks_scan_open(Store *store, const StoreSnapshot *snapshot, StoreSpan span,
                                  StoreDirection direction) {
    RocksScan *scan = memory_zeroed(1, sizeof *scan + span.start.size + span.end.size);
    scan->scan.methods = store->methods;
    scan->direction = direction;
    scan->span = (StoreSpan){slice_make(scan->bounds, span.start.size),
                             slice_make(scan->bounds + span.start.size, span.end.size)};
    if (span.start.size)
        memcpy(scan->bounds, span.start.data, span.start.size);
    if (span.end.size)
        memcpy(scan->bounds + span.start.size, span.end.data, span.end.size);

    scan->read = rocksdb_readoptions_create();
    rocksdb_readoptions_set_snapshot(scan->read, snapshot ? snapshot->snapshot : NULL);
    /* What a scan passes would push out what point reads come back for. */
    rocksdb_readoptions_set_fill_cache(scan->read, false);
    rocksdb_readoptions_set_iterate_lower_bound(scan->read, scan->span.start.data, span.start.size);
    rocksdb_readoptions_set_iterate_upper_bound(scan->read, scan->span.end.data, span.end.size);
    scan->iterator = rocksdb_create_iterator(((Rocks *)store)->db, scan->read);
    return &scan->scan;
}

/* RocksDB moves a target that lies outside the bounds to the nearest of them. */
static void rocks_scan_seek(StoreScan *base, Slice key) {
    RocksScan *scan = (RocksScan *)base;
    (scan->direction == STORE_FORWARD ? rocksdb_iter_seek : rocksdb_iter_seek_for_prev)(
        scan->iterator, key.data, key.size);
    scan->place = BEFORE_ROW;
}

static bool rocks_scan_next(StoreScan *base, Slice *key, Slice *value) {
    RocksScan *scan = (RocksScan *)base;
    bool forward = scan->direction == STORE_FORWARD;
    if (scan->place == UNPLACED)
        rocks_scan_seek(base, forward ? scan->span.start : scan->span.end);
    else if (scan->place == ON_ROW)
        (forward ? rocksdb_iter_next : rocksdb_iter_prev)(scan->iterator);
    scan->place = rocksdb_iter_valid(scan->iterator) ? ON_ROW : BEFORE_ROW;
    if (scan->place != ON_ROW)
        return false;
    key->data = rocksdb_iter_key(scan->iterator, &key->size);
    value->data = rocksdb_iter_value(scan->iterator, &value->size);
    return true;
}

static bool rocks_scan_close(StoreScan *base, Error *error) {
    RocksScan *scan = (RocksScan *)base;
    char *message = NULL;
    rocksdb_iter_get_error(scan->iterator, &message);
    rocksdb_iter_destroy(scan->iterator);
    rocksdb_readoptions_destroy(scan->read);
    free(scan);
    return succeeded(message, error);
}

static void flush(Rocks *rocks, bool wait) {
    rocks->unflushed_bytes = rocks->unflushed_drops = 0;
    rocksdb_flushoptions_t *options = rocksdb_flushoptions_create();
    rocksdb_flushoptions_set_wait(options, wait);
    char *message = NULL;
    rocksdb_flush(rocks->db, options, &message);
    rocksdb_flushoptions_destroy(options);
    Error error;
    if (!succeeded(message, &error))
        log_write(LOG_WARNING, "%s", error.message);
}

static void rocks_maintain(Store *store) {
    Rocks *rocks = (Rocks *)store;
    bool idle = !atomic_exchange(&rocks->written_lately, false);
    if (idle ? rocks->unflushed_bytes >= IDLE_FLUSH_BYTES || rocks->unflushed_drops
             : rocks->unflushed_drops > UNFLUSHED_DROPS_MAX)
        flush(rocks, false);
}

static void rocks_close(Store *store) {
    Rocks *rocks = (Rocks *)store;
    if (rocks->db && rocks->directory.path && rocks->unflushed_bytes >= IDLE_FLUSH_BYTES)
        flush(rocks, true);
    if (rocks->db)
        rocksdb_close(rocks->db);
    if (rocks->directory.path)
        directory_close(&rocks->directory);
    else
        rocksdb_env_destroy(rocks->memory_env);
    hot_rows_close(rocks->rows);
    rocksdb_readoptions_destroy(rocks->read_latest);
    rocksdb_writeoptions_destroy(rocks->write[STORE_SYNCED]);
    rocksdb_writeoptions_destroy(rocks->write[STORE_LAZY]);
    free(rocks);
}

static const StoreMethods methods = {
    .get = rocks_get,
    .commit = rocks_commit,
    .snapshot_open = rocks_snapshot_open,
    .snapshot_close = rocks_snapshot_close,
    .scan_open = rocks_scan_open,
    .scan_next = rocks_scan_next,
    .scan_seek = rocks_scan_seek,
    .scan_close = rocks_scan_close,
    .maintain = rocks_maintain,
    .close = rocks_close,
};

static void set_table_options(rocksdb_options_t *options, size_t cache_bytes) {
    rocksdb_block_based_table_options_t *table = rocksdb_block_based_options_create();
    rocksdb_cache_t *cache = rocksdb_cache_create_lru(cache_bytes);
    rocksdb_block_based_options_set_block_cache(table, cache);
    rocksdb_block_based_options_set_block_size(table, 8 * KB);
    rocksdb_block_based_options_set_filter_policy(table,
                                                  rocksdb_filterpolicy_create_bloom_full(10));
    /* Indexes and filters count against the cache, so memory does not grow with the data. */
    rocksdb_block_based_options_set_cache_index_and_filter_blocks(table, true);
    rocksdb_block_based_options_set_pin_l0_filter_and_index_blocks_in_cache(table, true);
    rocksdb_block_based_options_set_index_type(
        table, rocksdb_block_based_table_index_type_two_level_index_search);
    rocksdb_block_based_options_set_partition_filters(table, true);
    rocksdb_options_set_block_based_table_factory(options, table);
    rocksdb_cache_destroy(cache);
    rocksdb_block_based_options_destroy(table);
}

static rocksdb_options_t *make_options(size_t cache_bytes) {
    rocksdb_options_t *options = rocksdb_options_create();
    set_table_options(options, cache_bytes);
    /* Even LZ4 took a sixth of an import's time and a fifth of a scan's. */
    rocksdb_options_set_compression(options, rocksdb_no_compression);
    rocksdb_options_set_write_buffer_size(options, MEMTABLE_BYTES);
    rocksdb_options_set_max_write_buffer_number(options, 3);
    rocksdb_options_set_memtable_prefix_bloom_size_ratio(options, 0.01);
    rocksdb_options_set_memtable_whole_key_filtering(options, true);
    rocksdb_options_set_level_compaction_dynamic_level_bytes(options, true);
    rocksdb_options_set_max_background_jobs(options, MAX_OF(2, sysconf(_SC_NPROCESSORS_ONLN) / 2));
    rocksdb_options_compaction_readahead_size(options, MB);
    rocksdb_options_set_bytes_per_sync(options, MB);
    /* Writers already arrive in groups, and spinning for the next one only burns a core. */
    rocksdb_options_set_enable_write_thread_adaptive_yield(options, false);
    rocksdb_options_set_allow_concurrent_memtable_write(options, false);
    /* One group's sync then overlaps the last one's work on the memtable. */
    rocksdb_options_set_enable_pipelined_write(options, true);
    /* The default stops at a damaged log record, silently losing the acknowledged writes after it.
     */
    rocksdb_options_set_wal_recovery_mode(options,
                                          rocksdb_tolerate_corrupted_tail_records_recovery);
    rocksdb_options_set_max_file_opening_threads(options, 1);
    rocksdb_options_set_skip_stats_update_on_db_open(options, true);
    rocksdb_options_set_stats_dump_period_sec(options, 0);
    rocksdb_options_set_keep_log_file_num(options, 2);
    /* RocksDB 7.8 aborts when it logs to a full disk, so it logs only as it opens. Failures still
     * come back from each call. */
    rocksdb_options_set_info_log_level(options, 5 /* Headers. */);
    return options;
}

static bool open_database(Rocks *rocks, size_t cache_bytes, Error *error) {
    const char *directory = rocks->directory.path;
    rocksdb_options_t *options = make_options(cache_bytes);
    rocksdb_options_set_create_if_missing(options, !directory || rocks->directory.is_new);
    if (!directory)
        rocksdb_options_set_env(options, rocks->memory_env = rocksdb_create_mem_env());
    Arena arena = {0};
    char *message = NULL;
    rocks->db = rocksdb_open(
        options, arena_printf(&arena, "%s/store", directory ? directory : "").data, &message);
    arena_free(&arena);
    rocksdb_options_destroy(options);
    return succeeded(message, error);
}

/* A store without a format is what a crash during the very first start leaves, but only if empty.
 */
static bool adopt_new_directory(Rocks *rocks, Error *error) {
    StoreSpan everything = {SLICE(""), SLICE("\xFF")};
    StoreScan *scan = store_scan_open(&rocks->store, NULL, everything, STORE_FORWARD);
    Slice key, value;
    bool has_rows = store_scan_next(scan, &key, &value);
    if (!store_scan_close(scan, error))
        return false;
    if (has_rows)
        return error_internal(error,
                              "The data directory '%s' holds data but no FORMAT file, so its "
                              "format version is unknown.",
                              rocks->directory.path);
    return directory_record_format(&rocks->directory, error);
}

Store *rocks_open(const RocksOptions *options, Error *error) {
    DataDirectory directory = {0};
    if (options->directory && !directory_open(options->directory, &directory, error))
        return NULL;

    Rocks *rocks = NEW(Rocks);
    rocks->store.methods = &methods;
    rocks->directory = directory;
    size_t cache_bytes = options->cache_bytes ? options->cache_bytes : CACHE_BYTES_DEFAULT;
    rocks->rows = hot_rows_open(cache_bytes / HOT_ROWS_SHARE);
    rocks->read_latest = rocksdb_readoptions_create();
    for (size_t i = 0; i < COUNT_OF(rocks->write); i++) {
        rocks->write[i] = rocksdb_writeoptions_create();
        rocksdb_writeoptions_set_sync(rocks->write[i], directory.path && i == STORE_SYNCED);
        rocksdb_writeoptions_disable_WAL(rocks->write[i], !directory.path);
    }
    if (open_database(rocks, cache_bytes - cache_bytes / HOT_ROWS_SHARE, error) &&
        (!directory.is_new || adopt_new_directory(rocks, error)))
        return &rocks->store;
    rocks_close(&rocks->store);
    return NULL;
}
