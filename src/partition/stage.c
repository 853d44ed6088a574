#include "partition/stage.h"

#include "partition/change_log.h"
#include "json/text.h"

Stage stage_begin(View *view, Arena *arena) {
    return (Stage){.view = view, .batch = {arena}, .state = view->state};
}

static Rows rows_of(const Stage *stage) {
    return partition_rows(stage->view->partition, stage->batch.arena);
}

static const Item *subject(const Change *change) {
    return change->after ? change->after : change->before;
}

static Size *logical_size(Stage *stage, const Item *item, Error *error) {
    Arena *arena = stage->batch.arena;
    Slice row = row_key_of_size(rows_of(stage), item->epk, item->key), stored;
    Size *size = map_get(&stage->sizes, row);
    if (size || !view_get(stage->view, row, arena, &stored, error))
        return size;
    size = map_entry(&stage->sizes, arena, row)->value = ARENA_NEW(arena, Size);
    *size = size_decode(stored);
    return size;
}

void stage_foresee(const Stage *stage, const Commit *commit, SliceList *keys) {
    const Item *item = subject(commit->changes);
    LIST_PUSH(stage->batch.arena, keys, row_key_of_size(rows_of(stage), item->epk, item->key));
}

static Size resized(Size size, const Commit *commit) {
    for (const Change *change = commit->changes; change < commit->changes + commit->count;
         change++) {
        if (change->after)
            size = (Size){size.items + 1, size.bytes + change->after->size};
        if (change->before)
            size = (Size){size.items - 1, size.bytes - change->before->size};
    }
    return size;
}

bool partition_refuse_growth(Arena *arena, const Item *item, uint64_t limit, Error *error) {
    Slice key = json_to_text(arena, key_to_array(arena, item->key));
    return error_set(error, STATUS_FORBIDDEN, SUBSTATUS_LOGICAL_FULL,
                     "Partition key reached maximum size: the logical partition %.*s may hold at "
                     "most %llu bytes. Reads, deletes and other keys still work.",
                     SLICE_ARGS(slice_head(key, 200)), (unsigned long long)limit);
}

/* Points the rows by which an item is found at it, or removes them. */
static void set_lookups(Stage *stage, const Item *item, bool with_id, StoreEditKind edit) {
    Rows rows = rows_of(stage);
    const PartitionRules *rules = view_rules(stage->view);
    Slice number = number_encode(rows.arena, item->number);
    if (with_id) {
        Slice id = json_text(json_field(item->body, "id"));
        LIST_PUSH(rows.arena, &stage->batch.edits,
                  (StoreEdit){edit, row_key_in_logical(rows, ROW_ID, item->key, id), number});
    }
    for (size_t i = 0; i < rules->unique_keys.count; i++) {
        Slice value = unique_key_value(rows.arena, rules, item, i);
        LIST_PUSH(
            rows.arena, &stage->batch.edits,
            (StoreEdit){edit, row_key_in_logical(rows, ROW_UNIQUE, item->key, value), number});
    }
}

static bool changes_id(const Change *change) {
    return !change->before || !change->after ||
           !json_equal(json_field(change->before->body, "id"),
                       json_field(change->after->body, "id"));
}

static void put_item(Stage *stage, Slice key, const Item *item) {
    Buffer stored = buffer_in(stage->batch.arena);
    item_encode(&stored, item);
    store_put(&stage->batch, key, buffer_slice(&stored));
}

static void stage_change(Stage *stage, const Change *change, uint64_t lsn, int64_t committed_s) {
    Rows rows = rows_of(stage);
    const Item *item = subject(change), *before = change->before;
    if (before)
        put_item(stage, row_key_of_numbers(rows, ROW_VERSION, item->number, before->lsn), before);
    if (change->after) {
        change->after->lsn = lsn;
        put_item(stage, row_key_of_number(rows, ROW_ITEM, item->number), item);
        set_lookups(stage, item, changes_id(change), STORE_PUT);
    } else {
        store_delete(&stage->batch, row_key_of_number(rows, ROW_ITEM, item->number));
    }
    LogEntry entry = {.kind = change->kind,
                      .previous_lsn = before ? before->lsn : 0,
                      .committed_s = committed_s,
                      .epk = item->epk,
                      .key = item->key};
    store_put(&stage->batch, row_key_of_numbers(rows, ROW_LOG, lsn, item->number),
              log_entry_encode(rows.arena, &entry));
    LIST_PUSH(rows.arena, &stage->index_edits, change->index_edits);
    stage->state.number_max = MAX_OF(stage->state.number_max, item->number);
}

bool stage_commit(Stage *stage, Commit *commit, int64_t committed_s, Error *error) {
    assert(commit->count > 0);
    const Item *first = subject(commit->changes);
    Size *size = logical_size(stage, first, error);
    if (!size)
        return false;
    commit->logical_size = resized(*size, commit);
    if (commit->logical_size.bytes > MAX_OF(size->bytes, commit->logical_limit))
        return partition_refuse_growth(stage->batch.arena, first, commit->logical_limit, error);

    PartitionState *state = &stage->state;
    state->logical_partitions += (commit->logical_size.items > 0) - (size->items > 0);
    state->size = resized(state->size, commit);
    state->lsn = MAX_OF(state->lsn, commit->lsn);
    state->committed_s = MAX_OF(state->committed_s, committed_s);
    *size = commit->logical_size;

    /* Removals go first: one item may take over the id or a unique key that another gives up. */
    for (size_t i = 0; i < commit->count; i++)
        if (commit->changes[i].before)
            set_lookups(stage, commit->changes[i].before, changes_id(&commit->changes[i]),
                        STORE_DELETE);
    for (size_t i = 0; i < commit->count; i++)
        stage_change(stage, &commit->changes[i], commit->lsn, committed_s);
    return true;
}

bool stage_write(Stage *stage, StoreDurability durability, Error *error) {
    LIST_EACH (entry, &stage->sizes.entries) {
        const Size *size = entry->value;
        if (size->items)
            store_put(&stage->batch, entry->key, size_encode(stage->batch.arena, *size));
        else
            store_delete(&stage->batch, entry->key);
    }
    return partition_write(stage->view->partition, &stage->batch, &stage->state,
                           &stage->index_edits, durability, error);
}
