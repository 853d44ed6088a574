#include "partition/copy.h"

#include "partition/change_log.h"
#include "partition/history.h"
#include "partition/stage.h"

/* Small, because a live write's sync waits for whatever the copy has put before it. */
enum { COPY_STEP_BYTES = 2 * MB };

typedef struct {
    LIST(Change) changes;
    int64_t committed_s;
} Replayed;

typedef struct {
    Stage stage;
    Map staged; /* Items written in this step, by number. */
    uint64_t lsn;
    Map replayed; /* That LSN's transactions by key: after a merge there may be several. */
} Sink;

static bool stage_replayed(Sink *sink, Error *error) {
    LIST_EACH (entry, &sink->replayed.entries) {
        const Replayed *replayed = entry->value;
        Commit commit = {.changes = replayed->changes.items,
                         .count = replayed->changes.count,
                         .logical_limit = UINT64_MAX,
                         .lsn = sink->lsn};
        if (!stage_commit(&sink->stage, &commit, replayed->committed_s, error))
            return false;
    }
    sink->replayed = (Map){0};
    return true;
}

static void add_change(Sink *sink, const LogEntry *entry, Change change) {
    Arena *arena = sink->stage.batch.arena;
    MapEntry *of_key = map_entry(&sink->replayed, arena, entry->key);
    if (!of_key->value)
        of_key->value = ARENA_NEW(arena, Replayed);
    Replayed *replayed = of_key->value;
    replayed->committed_s = entry->committed_s;
    LIST_PUSH(arena, &replayed->changes, change);
}

static bool replay(View *source, const LogEntry *entry, Sink *sink, Error *error) {
    Arena *arena = sink->stage.batch.arena;
    if (entry->lsn != sink->lsn && !stage_replayed(sink, error))
        return false;
    sink->lsn = entry->lsn;

    MapEntry *staged =
        map_entry(&sink->staged, arena, slice_make(&entry->number, sizeof(uint64_t)));
    Item *before = staged->value, *after = NULL;
    if (!before && entry->previous_lsn &&
        !view_item(sink->stage.view, entry->number, arena, &before, error))
        return false;
    if (!log_entry_is_removal(entry) &&
        !change_log_version(source, entry->number, entry->lsn, arena, &after, error))
        return false;
    if (!before && !after)
        return error_internal(error, "The change log deletes an item that it never wrote.");
    staged->value = after;

    Slice edits = index_change(arena, view_rules(sink->stage.view), before, after).edits;
    add_change(sink, entry, (Change){entry->kind, before, after, edits});
    return true;
}

static Sink *sink_for(Sink *sinks, size_t count, Slice epk) {
    while (count > 1 && !epk_range_holds(view_bounds(sinks->stage.view), epk))
        sinks++, count--;
    return sinks;
}

/* What staging those entries will read. */
static void expect_in_sink(Sink *sink, LogScout *scout) {
    View *view = sink->stage.view;
    Rows rows = partition_rows(view->partition, &scout->arena);
    SliceList keys = {0};
    LIST_EACH (entry, &scout->entries) {
        if (!epk_range_holds(view_bounds(view), entry->epk))
            continue;
        LIST_PUSH(rows.arena, &keys, row_key_of_size(rows, entry->epk, entry->key));
        if (entry->previous_lsn)
            LIST_PUSH(rows.arena, &keys, row_key_of_number(rows, ROW_ITEM, entry->number));
    }
    view_expect(view, &keys);
}

static bool replay_run(View *source, uint64_t *copied_lsn, Sink *sinks, size_t count,
                       Error *error) {
    const Arena *arena = sinks->stage.batch.arena;
    StoreScan *scan = change_log_open(source, *copied_lsn);
    uint64_t last_lsn = *copied_lsn;
    LogScout scout = {.stride = STORE_EXPECTED_MAX, .depth = SCOUT_VERSIONS};
    bool ok = true, more = false;
    for (LogEntry entry; ok && (more = change_log_next(scan, &entry)); last_lsn = entry.lsn) {
        if (entry.lsn > last_lsn && arena->reserved_bytes > COPY_STEP_BYTES)
            break;
        if (change_log_scout(&scout, source, &entry))
            for (Sink *sink = sinks; sink < sinks + count; sink++)
                expect_in_sink(sink, &scout);
        ok = replay(source, &entry, sink_for(sinks, count, entry.epk), error);
    }
    arena_free(&scout.arena);
    *copied_lsn = more ? last_lsn : source->state.lsn;
    ok &= store_scan_close(scan, ok ? error : NULL);

    for (Sink *sink = sinks; ok && sink < sinks + count; sink++)
        ok = stage_replayed(sink, error) &&
             (sink->stage.batch.edits.count == 0 || stage_write(&sink->stage, STORE_LAZY, error));
    return ok;
}

/* The published view may be from before the last trim. A copy that began in it could take an item
 * whose deletion later views have forgotten. */
void copy_begin(Partition *source) {
    partition_hold(source);
    pthread_mutex_lock(&source->lock);
    View *stale = source->view;
    source->view = NULL;
    pthread_mutex_unlock(&source->lock);
    partition_release(source, false);
    view_close(stale);
}

bool copy_step(Partition *source, uint64_t *copied_lsn, Partition *const *targets,
               size_t target_count, bool *caught_up, Error *error) {
    View *view = partition_view(source, error);
    if (!view)
        return false;
    Arena arena = {0};
    Sink *sinks = ARENA_ARRAY(&arena, Sink, target_count);
    size_t opened = 0;
    for (View *target; opened < target_count && (target = partition_view(targets[opened], error));)
        sinks[opened++].stage = stage_begin(target, &arena);

    bool ok = opened == target_count && replay_run(view, copied_lsn, sinks, target_count, error);
    *caught_up = *copied_lsn == view->state.lsn;

    for (size_t i = 0; i < opened; i++)
        view_close(sinks[i].stage.view);
    view_close(view);
    arena_free(&arena);
    return ok;
}

static bool inherit(Partition *source, Stage *stage, History *history, Error *error) {
    Arena *arena = stage->batch.arena;
    View now = {.partition = source};
    History past;
    if (!partition_state(source, &now.state, error) || !history_read(&now, arena, &past, error))
        return false;

    PartitionState *state = &stage->state;
    state->lsn = MAX_OF(state->lsn, now.state.lsn);
    state->number_max = MAX_OF(state->number_max, now.state.number_max);
    state->committed_s = MAX_OF(state->committed_s, now.state.committed_s);
    state->merged_lsn = now.state.merged_lsn;

    history->trimmed_lsn = MIN_OF(history->trimmed_lsn, past.trimmed_lsn);
    if (!past.floors.count)
        LIST_PUSH(arena, &past.floors, (Floor){view_bounds(&now), 0});
    LIST_EACH (floor, &past.floors) {
        EpkRange shared = epk_range_intersect(floor->range, view_bounds(stage->view));
        if (!epk_range_is_empty(shared))
            LIST_PUSH(arena, &history->floors, (Floor){shared, floor->lsn});
    }
    return true;
}

bool copy_finish(Partition *const *sources, size_t source_count, Partition *target, Error *error) {
    View *view = partition_view(target, error);
    if (!view)
        return false;
    Arena arena = {0};
    Stage stage = stage_begin(view, &arena);
    History history = {.trimmed_lsn = UINT64_MAX};
    bool ok = true;
    for (size_t i = 0; ok && i < source_count; i++)
        ok = inherit(sources[i], &stage, &history, error);
    if (source_count > 1)
        stage.state.merged_lsn = stage.state.lsn;
    history_stage(target, &history, &stage.batch);
    ok = ok && stage_write(&stage, STORE_LAZY, error);
    view_close(view);
    arena_free(&arena);
    return ok;
}

bool copy_maintain(Partition *target, Error *error) {
    for (bool worked = true; worked;) {
        worked = false;
        if (!postings_maintain(target->postings, false, &worked, error))
            return false;
    }
    return true;
}
