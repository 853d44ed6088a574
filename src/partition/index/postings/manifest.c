/* What the postings find in the store when they are opened. */
#include "partition/index/postings/state.h"

void manifest_put(const Postings *postings, const RunSet *runs, StoreBatch *batch) {
    Buffer row = buffer_in(batch->arena);
    for (size_t i = 0; i < runs->count && runs->runs[i]->shelf; i++) {
        const Run *run = runs->runs[i];
        put_varint(&row, run->id);
        put_varint(&row, run->additions);
        put_varint(&row, run->removals);
        put_varint(&row, run->height);
        put_varint(&row, run->page_count);
    }
    store_put(batch, shelf_key(batch->arena, &postings->shelf, ROW_MANIFEST, NULL, 0),
              buffer_slice(&row));
}

static bool load_runs(Postings *postings, Slice row, Error *error) {
    for (ByteReader reader = {row}; reader.rest.size;) {
        Run *run = run_make(&postings->shelf, take_varint(&reader));
        run->additions = take_varint(&reader);
        run->removals = take_varint(&reader);
        run->height = take_varint(&reader);
        run->page_count = take_varint(&reader);
        bool valid = !reader.failed && run->height && run->height <= RUN_HEIGHT_MAX;
        if (valid)
            postings_replace_runs(postings, NULL, run);
        run_release(run);
        if (!valid)
            return error_internal(error, "The index's manifest is damaged.");
    }
    return true;
}

/* Returns the next run id. */
static uint64_t meet_run(Postings *postings, uint64_t id) {
    const RunSet *runs = postings->latest->runs;
    bool named = false;
    for (size_t i = 0; i < runs->count; i++)
        named |= runs->runs[i]->id == id;
    if (!named)
        LIST_PUSH(&postings->arena, &postings->retired, run_make(&postings->shelf, id));
    return postings->next_run_id = id + 1;
}

/* The rows come in the order manifest, pages, tail. One page of each run is enough. */
bool manifest_load(Postings *postings, Error *error) {
    const Shelf *shelf = &postings->shelf;
    Arena arena = {0};
    StoreScan *scan =
        store_scan_open(shelf->store, NULL, store_span_of(&arena, shelf->prefix), STORE_FORWARD);
    bool ok = true;
    for (Slice key, value; ok && store_scan_next(scan, &key, &value);) {
        ByteReader reader = {slice_skip(key, shelf->prefix.size)};
        RowKind kind = take_byte(&reader);
        uint64_t number = take_u64(&reader);
        if (kind == ROW_MANIFEST) {
            ok = load_runs(postings, value, error);
        } else if (kind == ROW_PAGE) {
            uint64_t next_id = meet_run(postings, number);
            store_scan_seek(scan, shelf_key(&arena, shelf, ROW_PAGE, &next_id, 1));
        } else {
            if (postings->latest->logged == 0)
                postings->tail_start = number;
            postings_log(postings, value);
            postings->latest->tail_end = number + 1;
        }
    }
    ok = store_scan_close(scan, ok ? error : NULL) && ok;
    arena_free(&arena);
    return ok;
}

bool postings_drop_retired(Postings *postings, bool *worked, Error *error) {
    Run **retired = postings->retired.items;
    size_t used = 0, count = postings->retired.count;
    for (size_t i = 0; i < count; i++) {
        Run *run = retired[i];
        if (run->references > 1) {
            retired[i] = retired[used];
            retired[used++] = run;
        }
    }
    *worked = used < count;
    if (!*worked)
        return true;

    Arena arena = {0};
    StoreBatch batch = {&arena};
    for (size_t i = used; i < count; i++)
        run_drop(retired[i], &batch);
    bool ok = store_commit(postings->shelf.store, &batch, STORE_LAZY, error);
    arena_free(&arena);
    while (ok && postings->retired.count > used)
        run_release(retired[--postings->retired.count]);
    return ok;
}
