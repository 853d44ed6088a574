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

static void take_stride(LogScout *scout, View *view, uint64_t lsn) {
    Arena *arena = &scout->arena;
    arena_reset(arena);
    scout->entries = (__typeof__(scout->entries)){0};
    scout->reached_lsn = lsn;
    StoreScan *scan = change_log_open(view, lsn - 1);
    for (LogEntry entry; scout->entries.count < MIN_OF(scout->stride, STORE_EXPECTED_MAX) &&
                         change_log_next(scan, &entry);) {
        scout->reached_lsn = entry.lsn;
        if (scout->scope && !scope_holds(scout->scope, entry.epk, entry.key))
            continue;
        entry.epk = arena_copy(arena, entry.epk);
        entry.key = arena_copy(arena, entry.key);
        LIST_PUSH(arena, &scout->entries, entry);
    }
    store_scan_close(scan, NULL);
}

bool change_log_scout(LogScout *scout, View *view, const LogEntry *reached) {
    if (!view_is_remote(view) || reached->lsn <= scout->reached_lsn || scout->stride < 2)
        return false;
    take_stride(scout, view, reached->lsn);
    Rows rows = partition_rows(view->partition, &scout->arena);
    SliceList keys = {0};
    LIST_EACH (entry, &scout->entries) {
        LIST_PUSH(rows.arena, &keys, row_key_of_number(rows, ROW_ITEM, entry->number));
        if (scout->depth >= SCOUT_VERSIONS && !log_entry_is_removal(entry))
            LIST_PUSH(rows.arena, &keys,
                      row_key_of_numbers(rows, ROW_VERSION, entry->number, entry->lsn));
        if (scout->depth >= SCOUT_PREVIOUS_VERSIONS && entry->previous_lsn)
            LIST_PUSH(rows.arena, &keys,
                      row_key_of_numbers(rows, ROW_VERSION, entry->number, entry->previous_lsn));
    }
    view_expect(view, &keys);
    return true;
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
