/* A partition's life, and how commits become visible. */
#include "partition/internal.h"

#include "base/memory.h"

enum { IDLE_AFTER_US = 2 * US_PER_S };

Partition *partition_open(const PartitionOptions *options) {
    Partition *partition = NEW(Partition);
    partition->options = *options;
    pthread_mutex_init(&partition->lock, NULL);
    return partition;
}

void partition_close(Partition *partition) {
    if (!partition)
        return;
    view_close(partition->view);
    postings_close(partition->postings);
    arena_free(&partition->doubt.arena);
    pthread_mutex_destroy(&partition->lock);
    free(partition);
}

static View *freeze(Partition *partition, const PartitionState *state) {
    View *view = NEW(View);
    view->references = 1;
    view->partition = partition;
    view->state = *state;
    view->snapshot = store_snapshot_open(partition->options.store);
    view->postings = partition->postings ? postings_view_open(partition->postings) : NULL;
    return view;
}

View *view_retain(View *view) {
    view->references++;
    return view;
}

void view_close(View *view) {
    if (!view || --view->references)
        return;
    postings_view_close(view->postings);
    Store *store = view->partition->options.store;
    store_snapshot_close(store, view->snapshot);
    if (view->detached) {
        partition_close(view->partition);
        store_close(store);
    }
    free(view);
}

static bool read_state(Partition *partition, Arena *arena, Slice *state, Error *error) {
    return store_get(partition->options.store, NULL,
                     row_key(partition_rows(partition, arena), ROW_STATE), arena, state, error);
}

static bool load(Partition *partition, bool with_index, Error *error) {
    Arena arena = {0};
    Slice state, postings = row_key(partition_rows(partition, &arena), ROW_POSTINGS);
    bool ok = read_state(partition, &arena, &state, error);
    partition->state = state_decode(state);
    if (ok && with_index)
        ok = (partition->postings = postings_open(partition->options.store, postings, error));
    arena_free(&arena);
    return ok;
}

View *partition_view_detached(const PartitionOptions *options, bool with_index, Error *error) {
    Partition *partition = partition_open(options);
    if (!load(partition, with_index, error)) {
        partition_close(partition);
        store_close(options->store);
        return NULL;
    }
    View *view = freeze(partition, &partition->state);
    view->detached = true;
    return view;
}

/* The state row tells whether the failed commit was applied after all. If so it may not have been
 * synced, and nobody may see it until it is. */
static bool settle_doubt(Partition *partition, Error *error) {
    Doubt *doubt = &partition->doubt;
    Arena arena = {0};
    Slice stored;
    bool ok = read_state(partition, &arena, &stored, error);
    if (ok && slice_equal(stored, doubt->state) &&
        (ok = store_commit(partition->options.store, &(StoreBatch){&arena}, STORE_SYNCED, error))) {
        postings_apply(partition->postings, &doubt->index_edits);
        partition->state = state_decode(stored);
        view_close(partition->view);
        partition->view = NULL;
    }
    if (ok) {
        arena_free(&doubt->arena);
        *doubt = (Doubt){0};
    }
    arena_free(&arena);
    return ok;
}

/* With the lock held. */
static bool make_current(Partition *partition, Error *error) {
    return (partition->postings || load(partition, true, error)) &&
           (!partition->doubt.state.data || settle_doubt(partition, error));
}

View *partition_view(Partition *partition, Error *error) {
    View *view = NULL;
    pthread_mutex_lock(&partition->lock);
    if (make_current(partition, error)) {
        if (!partition->view)
            partition->view = freeze(partition, &partition->state);
        view = partition->view;
        view->references++;
    }
    pthread_mutex_unlock(&partition->lock);
    return view;
}

bool partition_state(Partition *partition, PartitionState *state, Error *error) {
    pthread_mutex_lock(&partition->lock);
    bool ok = make_current(partition, error);
    *state = partition->state;
    pthread_mutex_unlock(&partition->lock);
    return ok;
}

static void record_doubt(Partition *partition, Slice state, const SliceList *index_edits) {
    Doubt doubt = {0};
    doubt.state = arena_copy(&doubt.arena, state);
    LIST_EACH (edits, index_edits)
        LIST_PUSH(&doubt.arena, &doubt.index_edits, arena_copy(&doubt.arena, *edits));
    pthread_mutex_lock(&partition->lock);
    partition->doubt = doubt;
    pthread_mutex_unlock(&partition->lock);
}

bool partition_write(Partition *partition, StoreBatch *batch, const PartitionState *state,
                     const SliceList *index_edits, StoreDurability durability, Error *error) {
    Slice encoded = state_encode(batch->arena, state);
    store_put(batch, row_key(partition_rows(partition, batch->arena), ROW_STATE), encoded);
    postings_stage(partition->postings, batch, index_edits);
    if (!store_commit(partition->options.store, batch, durability, error)) {
        record_doubt(partition, encoded, index_edits);
        return false;
    }
    postings_apply(partition->postings, index_edits);
    View *fresh = freeze(partition, state);

    pthread_mutex_lock(&partition->lock);
    View *stale = partition->view;
    partition->view = fresh;
    partition->state = *state;
    pthread_mutex_unlock(&partition->lock);
    view_close(stale);
    return true;
}

bool partition_maintain(Partition *partition, bool *worked, Error *error) {
    /* An idle partition's snapshot would keep every other partition's old versions alive. */
    pthread_mutex_lock(&partition->lock);
    bool ok = make_current(partition, error);
    uint64_t lsn = partition->state.lsn;
    View *stale = NULL;
    if (ok && !partition->has_writer) {
        stale = partition->view;
        partition->view = NULL;
    }
    pthread_mutex_unlock(&partition->lock);
    view_close(stale);

    int64_t now_us = clock_steady_us(partition->options.clock);
    if (lsn != partition->seen_lsn) {
        partition->seen_lsn = lsn;
        partition->seen_us = now_us;
    }
    bool idle = now_us - partition->seen_us >= IDLE_AFTER_US;
    return ok && postings_maintain(partition->postings, idle, worked, error);
}
