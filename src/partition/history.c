#include "partition/history.h"

#include "partition/change_log.h"

enum { TRIM_STEP_ENTRIES = 2000 };

/* varint: trimmed_lsn | for each floor, sized: min, max; varint: lsn */
bool history_read(View *view, Arena *arena, History *history, Error *error) {
    Slice key = row_key(partition_rows(view->partition, arena), ROW_HISTORY);
    ByteReader reader = {0};
    if (!view_get(view, key, arena, &reader.rest, error))
        return false;
    *history = (History){.trimmed_lsn = take_varint(&reader)};
    while (reader.rest.size) {
        Floor floor;
        floor.range.min = take_sized(&reader);
        floor.range.max = take_sized(&reader);
        floor.lsn = take_varint(&reader);
        LIST_PUSH(arena, &history->floors, floor);
    }
    return true;
}

void history_stage(const Partition *partition, const History *history, StoreBatch *batch) {
    Buffer out = buffer_in(batch->arena);
    put_varint(&out, history->trimmed_lsn);
    LIST_EACH (floor, &history->floors) {
        put_sized(&out, floor->range.min);
        put_sized(&out, floor->range.max);
        put_varint(&out, floor->lsn);
    }
    store_put(batch, row_key(partition_rows(partition, batch->arena), ROW_HISTORY),
              buffer_slice(&out));
}

bool change_log_floor(View *view, EpkRange range, uint64_t *lsn, Error *error) {
    Arena arena = {0};
    History history = {0};
    bool ok = history_read(view, &arena, &history, error);
    *lsn = 0;
    LIST_EACH (floor, &history.floors)
        if (!epk_range_is_empty(epk_range_intersect(floor->range, range)))
            *lsn = MAX_OF(*lsn, floor->lsn);
    arena_free(&arena);
    return ok;
}

/* An entry from before a merge says nothing of the other parent's keys, or of their LSNs. */
static void raise_floor(Arena *arena, History *history, View *view, const LogEntry *entry) {
    if (entry->lsn <= view->state.merged_lsn) {
        LIST_EACH (floor, &history->floors)
            if (epk_range_holds(floor->range, entry->epk))
                floor->lsn = MAX_OF(floor->lsn, entry->lsn);
        return;
    }
    history->floors.count = 0;
    LIST_PUSH(arena, &history->floors, (Floor){view_bounds(view), entry->lsn});
}

static void forget_superseded(Rows rows, const LogEntry *entry, StoreBatch *batch) {
    store_delete(batch, row_key_of_numbers(rows, ROW_LOG, entry->previous_lsn, entry->number));
    store_delete(batch, row_key_of_numbers(rows, ROW_VERSION, entry->number, entry->previous_lsn));
    if (log_entry_is_removal(entry))
        store_delete(batch, row_key_of_numbers(rows, ROW_LOG, entry->lsn, entry->number));
}

static bool trim_step(View *view, int64_t before_s, Arena *arena, Error *error) {
    Partition *partition = view->partition;
    History history;
    if (!history_read(view, arena, &history, error))
        return false;

    StoreBatch batch = {arena};
    StoreScan *scan = change_log_open(view, history.trimmed_lsn);
    uint64_t last_lsn = history.trimmed_lsn;
    LogEntry entry;
    bool more;
    for (size_t count = 0; (more = change_log_next(scan, &entry)); count++) {
        if (entry.committed_s >= before_s || (count >= TRIM_STEP_ENTRIES && entry.lsn > last_lsn))
            break;
        last_lsn = entry.lsn;
        if (entry.previous_lsn) {
            forget_superseded(partition_rows(partition, arena), &entry, &batch);
            raise_floor(arena, &history, view, &entry);
        }
    }
    if (!store_scan_close(scan, error))
        return false;

    uint64_t trimmed_lsn = more ? entry.lsn - 1 : MAX_OF(last_lsn, view->state.lsn);
    if (trimmed_lsn != history.trimmed_lsn) {
        history.trimmed_lsn = trimmed_lsn;
        history_stage(partition, &history, &batch);
        if (!store_commit(partition->options.store, &batch, STORE_LAZY, error))
            return false;
    }
    partition->trimmed_lsn = trimmed_lsn;
    partition->untrimmed_since_s = more ? entry.committed_s : 0;
    return true;
}

bool change_log_trim(Partition *partition, int64_t before_s, bool *worked, Error *error) {
    PartitionState state;
    if (!partition_state(partition, &state, error))
        return false;
    if (partition->trimmed_lsn == state.lsn || partition->untrimmed_since_s >= before_s)
        return true;

    /* Reads without a snapshot, since the published view may be older than the last step. */
    View now = {.partition = partition, .state = state};
    Arena arena = {0};
    *worked = true;
    bool ok = trim_step(&now, before_s, &arena, error);
    arena_free(&arena);
    return ok;
}
