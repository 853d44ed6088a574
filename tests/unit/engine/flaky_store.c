#include "flaky_store.h"

#include "base/memory.h"

typedef struct {
    Slice key, value;
} Row;

/* Each commit makes a new one, and none is ever changed. */
struct StoreSnapshot {
    LIST(Row) rows;
};

typedef struct {
    Store store;
    Faults *faults;
    Arena arena;
    LIST(StoreSnapshot *) states; /* The last synced one, and each since. */
} Flaky;

typedef struct {
    StoreScan scan;
    const Row *rows;
    ptrdiff_t first, end, at, step;
    bool failed;
} FlakyScan;

static StoreSnapshot *latest(Store *store) {
    Flaky *flaky = (Flaky *)store;
    return flaky->states.items[flaky->states.count - 1];
}

static bool fails(Store *store) {
    Faults *faults = ((Flaky *)store)->faults;
    bool failing = random_fraction(faults->random) < faults->failure_rate;
    faults->failures += failing;
    return failing;
}

static size_t first_from(const Row *rows, size_t count, Slice key) {
    size_t low = 0;
    while (low < count) {
        size_t middle = (low + count) / 2;
        if (slice_compare(rows[middle].key, key) < 0)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

static bool get(Store *store, const StoreSnapshot *snapshot, Slice key, Arena *arena, Slice *value,
                Error *error) {
    if (fails(store))
        return error_internal(error, "A read failed on cue.");
    snapshot = snapshot ? snapshot : latest(store);
    size_t at = first_from(snapshot->rows.items, snapshot->rows.count, key);
    if (at < snapshot->rows.count && slice_equal(snapshot->rows.items[at].key, key))
        *value = arena_copy(arena, snapshot->rows.items[at].value);
    return true;
}

static void apply(Arena *arena, StoreSnapshot *state, const StoreEdit *edit) {
    Row *rows = state->rows.items;
    size_t count = state->rows.count, first = first_from(rows, count, edit->key);
    size_t end = edit->kind == STORE_DROP
                     ? first_from(rows, count, edit->value)
                     : first + (first < count && slice_equal(rows[first].key, edit->key));
    size_t added = edit->kind == STORE_PUT;
    memmove(rows + first + added, rows + end, (count - end) * sizeof *rows);
    if (added)
        rows[first] = (Row){arena_copy(arena, edit->key), arena_copy(arena, edit->value)};
    state->rows.count = count - (end - first) + added;
}

static void advance(Flaky *flaky, const StoreSnapshot *from, const StoreBatch *batch) {
    StoreSnapshot *state = ARENA_NEW(&flaky->arena, StoreSnapshot);
    state->rows.items = ARENA_ARRAY(&flaky->arena, Row, from->rows.count + batch->edits.count + 1);
    LIST_EACH (row, &from->rows)
        state->rows.items[state->rows.count++] = *row;
    LIST_EACH (edit, &batch->edits)
        apply(&flaky->arena, state, edit);
    LIST_PUSH(&flaky->arena, &flaky->states, state);
}

static bool commit(Store *store, const StoreBatch *batch, StoreDurability durability,
                   Error *error) {
    Flaky *flaky = (Flaky *)store;
    Faults *faults = flaky->faults;
    if (faults->commits_left == 0)
        return error_internal(error, "The power has gone.");
    bool failed = --faults->commits_left == 0 || fails(store);
    if (!failed || random_below(faults->random, 2))
        advance(flaky, latest(store), batch);
    if (!failed && durability == STORE_SYNCED) {
        flaky->states.items[0] = latest(store);
        flaky->states.count = 1;
    }
    return !failed || error_internal(error, "A commit failed on cue.");
}

static void snapshot_close(Store *store, StoreSnapshot *snapshot) {
    (void)store, (void)snapshot;
}

static StoreScan *scan_open(Store *store, const StoreSnapshot *snapshot, StoreSpan span,
                            StoreDirection direction) {
    snapshot = snapshot ? snapshot : latest(store);
    FlakyScan *scan = NEW(FlakyScan);
    const Row *rows = snapshot->rows.items;
    *scan = (FlakyScan){{store->methods},
                        rows,
                        (ptrdiff_t)first_from(rows, snapshot->rows.count, span.start),
                        (ptrdiff_t)first_from(rows, snapshot->rows.count, span.end),
                        .step = direction == STORE_FORWARD ? 1 : -1,
                        .failed = fails(store)};
    scan->at = direction == STORE_FORWARD ? scan->first : scan->end - 1;
    return &scan->scan;
}

static bool scan_next(StoreScan *base, Slice *key, Slice *value) {
    FlakyScan *scan = (FlakyScan *)base;
    if (scan->failed || scan->at < scan->first || scan->at >= scan->end)
        return false;
    *key = scan->rows[scan->at].key;
    *value = scan->rows[scan->at].value;
    scan->at += scan->step;
    return true;
}

static void scan_seek(StoreScan *base, Slice key) {
    FlakyScan *scan = (FlakyScan *)base;
    ptrdiff_t at = (ptrdiff_t)first_from(scan->rows, (size_t)scan->end, key);
    bool exact = at < scan->end && slice_equal(scan->rows[at].key, key);
    scan->at = scan->step > 0 ? MAX_OF(at, scan->first) : at - !exact;
}

static bool scan_close(StoreScan *scan, Error *error) {
    bool failed = ((FlakyScan *)scan)->failed;
    free(scan);
    return !failed || error_internal(error, "A scan failed on cue.");
}

static void maintain(Store *store) {
    (void)store;
}

static void close_store(Store *store) {
    arena_free(&((Flaky *)store)->arena);
    free(store);
}

static const StoreMethods methods = {get,       commit,    latest,     snapshot_close, scan_open,
                                     scan_next, scan_seek, scan_close, maintain,       close_store};

static Store *open_with(Faults *faults, const StoreSnapshot *content) {
    Flaky *flaky = NEW(Flaky);
    flaky->store.methods = &methods;
    flaky->faults = faults;
    StoreBatch batch = {&flaky->arena};
    LIST_EACH (row, &content->rows)
        store_put(&batch, row->key, row->value);
    advance(flaky, &(StoreSnapshot){0}, &batch);
    return &flaky->store;
}

Store *flaky_store_open(Faults *faults) {
    return open_with(faults, &(StoreSnapshot){0});
}

Store *flaky_store_crash(Store *store) {
    Flaky *flaky = (Flaky *)store;
    size_t kept = random_below(flaky->faults->random, flaky->states.count);
    Store *restarted = open_with(flaky->faults, flaky->states.items[kept]);
    store_close(store);
    return restarted;
}
