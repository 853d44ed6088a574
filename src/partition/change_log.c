#include "partition/change_log.h"

#include "partition/internal.h"

/* byte: kind | varints: previous_lsn, committed_s | sized: epk | the key */
Slice log_entry_encode(Arena *arena, const LogEntry *entry) {
    Buffer out = buffer_in(arena);
    buffer_add_byte(&out, entry->kind);
    put_varint(&out, entry->previous_lsn);
    put_varint(&out, (uint64_t)entry->committed_s);
    put_sized(&out, entry->epk);
    buffer_add(&out, entry->key);
    return buffer_slice(&out);
}

StoreScan *change_log_open(View *view, uint64_t after_lsn) {
    Arena arena = {0};
    Rows rows = partition_rows(view->partition, &arena);
    StoreSpan span = {row_key_of_numbers(rows, ROW_LOG, after_lsn, UINT64_MAX),
                      store_span_of(&arena, row_key(rows, ROW_LOG)).end};
    StoreScan *scan = view_scan(view, span, STORE_FORWARD);
    arena_free(&arena);
    return scan;
}

bool change_log_next(StoreScan *scan, LogEntry *entry) {
    Slice key, value;
    if (!store_scan_next(scan, &key, &value))
        return false;
    ByteReader position = row_key_reader(key), reader = {value};
    entry->lsn = take_u64(&position);
    entry->number = take_u64(&position);
    entry->kind = take_byte(&reader);
    entry->previous_lsn = take_varint(&reader);
    entry->committed_s = (int64_t)take_varint(&reader);
    entry->epk = take_sized(&reader);
    entry->key = reader.rest;
    return true;
}

uint64_t change_log_expect_items(View *view, uint64_t lsn, const Scope *scope, size_t most) {
    if (!view_is_remote(view) || most < 2)
        return UINT64_MAX;
    uint64_t numbers[STORE_EXPECTED_MAX];
    size_t count = 0;
    StoreScan *scan = change_log_open(view, lsn - 1);
    for (LogEntry entry; count < MIN_OF(most, COUNT_OF(numbers)) && change_log_next(scan, &entry);
         lsn = entry.lsn)
        if (!log_entry_is_removal(&entry) && (!scope || scope_holds(scope, entry.epk, entry.key)))
            numbers[count++] = entry.number;
    store_scan_close(scan, NULL);
    view_expect_items(view, numbers, count);
    return lsn;
}

bool change_log_version(View *view, uint64_t number, uint64_t lsn, Arena *arena, Item **item,
                        Error *error) {
    if (!view_item(view, number, arena, item, error))
        return false;
    if (*item && (*item)->lsn == lsn)
        return true;
    Slice key =
        row_key_of_numbers(partition_rows(view->partition, arena), ROW_VERSION, number, lsn);
    if (!view_item_at(view, key, number, arena, item, error))
        return false;
    return *item || error_internal(error, "The change log lacks the item version at LSN %llu.",
                                   (unsigned long long)lsn);
}

/* When the first entry after that LSN was committed; INT64_MAX if there is none. */
static bool time_after(View *view, uint64_t lsn, int64_t *committed_s, Error *error) {
    StoreScan *scan = change_log_open(view, lsn);
    LogEntry entry;
    *committed_s = change_log_next(scan, &entry) ? entry.committed_s : INT64_MAX;
    return store_scan_close(scan, error);
}

bool change_log_find_time(View *view, int64_t since_s, uint64_t *after_lsn, Error *error) {
    uint64_t low = view->state.merged_lsn, high = view->state.lsn;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        int64_t committed_s;
        if (!time_after(view, middle, &committed_s, error))
            return false;
        if (committed_s >= since_s)
            high = middle;
        else
            low = middle + 1;
    }
    /* Unless an older entry follows the merged part, that part may hold recent ones anywhere. */
    bool all_older = view->state.committed_s < since_s;
    *after_lsn = low > view->state.merged_lsn || all_older ? low : 0;
    return true;
}
