#include "engine/write/draft.h"

#include "engine/container/live_range.h"
#include "engine/write/compose.h"

bool draft_open(Draft *draft, const Container *container, const PartitionKey *key, Call *call,
                Error *error) {
    const Range *range = route_epk(container, key->epk);
    *draft = (Draft){
        container, range, *key, call, range_view(range, error), container_visibility(container)};
    if (!draft->view)
        return false;
    call->routed = true;
    call->range_id = range->id;
    call->lsn = view_state(draft->view)->lsn;
    return true;
}

void draft_close(Draft *draft) {
    view_close(draft->view);
    draft->view = NULL;
}

bool draft_check_still_owned(const Draft *draft, const Range *range, Error *error) {
    return range_require_local(range, error) &&
           (range->live->place.term == draft->range->live->place.term || error_moving(error, 0));
}

static const PartitionRules *rules_of(const Draft *draft) {
    return &draft->range->built->rules;
}

static Slice number_key(const uint64_t *number) {
    return slice_make(number, sizeof *number);
}

/* Accepts NULL. */
static Slot *slot_of(Draft *draft, Item *stored) {
    if (!stored)
        return NULL;
    Arena *arena = draft->call->arena;
    MapEntry *entry = map_entry(&draft->by_number, arena, number_key(&stored->number));
    if (!entry->value) {
        bool visible = item_is_visible(stored, &draft->visibility);
        Slot *slot = entry->value = ARENA_NEW(arena, Slot);
        *slot = (Slot){stored, visible ? stored : NULL,
                       !visible && item_is_expired(stored, &draft->visibility)};
        draft->growth -= visible ? 0 : stored->size;
    }
    return entry->value;
}

static Slot *if_named(Slot *slot, Slice id) {
    return slot && slot->item && slice_equal(item_id(slot->item), id) ? slot : NULL;
}

bool draft_find_id(Draft *draft, Slice id, Slot **slot, Error *error) {
    if ((*slot = if_named(map_get(&draft->by_id, id), id)))
        return true;
    Item *stored;
    if (!view_item_by_id(draft->view, draft->key.encoded, id, draft->call->arena, &stored, error))
        return false;
    *slot = if_named(slot_of(draft, stored), id);
    return true;
}

bool draft_find_number(Draft *draft, uint64_t number, Slot **slot, Error *error) {
    Slot *found = map_get(&draft->by_number, number_key(&number));
    Item *stored = NULL;
    if (!found && !view_item(draft->view, number, draft->call->arena, &stored, error))
        return false;
    if (stored && slice_equal(stored->key, draft->key.encoded))
        found = slot_of(draft, stored);
    *slot = found && found->item ? found : NULL;
    return true;
}

static Slice unique_value(const Draft *draft, const Item *item, size_t index) {
    return unique_key_value(draft->call->arena, rules_of(draft), item, index);
}

static bool holds_unique(const Draft *draft, const Slot *slot, size_t index, Slice value) {
    return slot && slot->item && slice_equal(unique_value(draft, slot->item, index), value);
}

static bool check_unique_keys(Draft *draft, const Slot *own, const Item *item, Error *error) {
    for (size_t i = 0; i < rules_of(draft)->unique_keys.count; i++) {
        Slice value = unique_value(draft, item, i);
        Item *stored;
        if (!view_unique_holder(draft->view, item, i, draft->call->arena, &stored, error))
            return false;
        const Slot *rivals[] = {map_get(&draft->by_unique_value, value), slot_of(draft, stored)};
        for (size_t r = 0; r < COUNT_OF(rivals); r++)
            if (rivals[r] != own && holds_unique(draft, rivals[r], i, value))
                return error_status(error, STATUS_CONFLICT,
                                    "Unique index constraint violation: the item '%.*s' in this "
                                    "logical partition has the same values.",
                                    SLICE_ARGS(item_id(rivals[r]->item)));
    }
    return true;
}

/* The commit has the last word, since other items of the key may be growing meanwhile. This check
 * is for telling which operation is at fault, and for not charging it as a write. */
static bool check_growth(Draft *draft, const Item *item, int64_t growth, Error *error) {
    uint64_t limit = engine_options(draft->container->engine)->logical_limit;
    if (growth <= MAX_OF(draft->growth, 0) || view_state(draft->view)->size.bytes + growth <= limit)
        return true;
    Size size;
    return view_logical_size(draft->view, item->epk, item->key, &size, error) &&
           (size.bytes + growth <= limit ||
            partition_refuse_growth(draft->call->arena, item, limit, error));
}

bool draft_put(Draft *draft, Slot *slot, Item *item, IndexChange *work, Error *error) {
    Arena *arena = draft->call->arena;
    const Item *old = slot ? slot->item : NULL;
    int64_t change = (int64_t)(item ? item->size : 0) - (old ? old->size : 0);
    if (item && (!check_unique_keys(draft, slot, item, error) ||
                 !check_growth(draft, item, draft->growth + change, error)))
        return false;
    draft->growth += change;
    if (!slot) {
        assert(item);
        slot = ARENA_NEW(arena, Slot);
        map_entry(&draft->by_number, arena, number_key(&item->number))->value = slot;
    }
    *work = index_change(arena, rules_of(draft), old, item);
    slot->index_edits = old == slot->stored ? work->edits : (Slice){0};
    slot->item = item;
    if (!item)
        return true;
    map_entry(&draft->by_id, arena, item_id(item))->value = slot;
    for (size_t i = 0; i < rules_of(draft)->unique_keys.count; i++)
        map_entry(&draft->by_unique_value, arena, unique_value(draft, item, i))->value = slot;
    return true;
}

static ChangeKind kind_of(const Slot *slot) {
    if (slot->item)
        return slot->stored ? CHANGE_REPLACE : CHANGE_CREATE;
    return slot->expired ? CHANGE_EXPIRE : CHANGE_DELETE;
}

void draft_prepare(Draft *draft, const PartitionRules *rules, Error *error) {
    Arena *arena = draft->call->arena;
    Change *changes = ARENA_ARRAY(arena, Change, draft->by_number.entries.count);
    size_t count = 0;
    LIST_EACH (entry, &draft->by_number.entries) {
        const Slot *slot = entry->value;
        if (slot->item == slot->stored)
            continue;
        Slice edits = slot->index_edits.data && rules == rules_of(draft)
                          ? slot->index_edits
                          : index_change(arena, rules, slot->stored, slot->item).edits;
        changes[count++] = (Change){kind_of(slot), slot->stored, slot->item, edits};
    }
    draft->commit = (Commit){
        changes, count, engine_options(draft->container->engine)->logical_limit, .error = error};
}
