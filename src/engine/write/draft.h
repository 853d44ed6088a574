/* engine/write/draft.h: one logical partition's items, with the changes that a transaction has made
 * so far. Its owner holds the locks for what it touches. */
#pragma once
#include "base/map.h"
#include "engine/items.h"

typedef struct {
    const Item *stored; /* NULL if the draft created it. */
    Item *item;         /* As it is now: NULL if it is gone, `stored` if it is untouched. */
    bool expired;
    Slice index_edits; /* From `stored` to `item`, if they are known. */
} Slot;

typedef struct {
    const Container *container;
    const Range *range;
    PartitionKey key;
    Call *call;
    View *view;
    Visibility visibility;
    Map by_number, by_id, by_unique_value; /* Of slots. The last two may be out of date. */
    int64_t growth;                        /* In bytes. */
    Commit commit;
} Draft;

/* It must then be committed (engine/write/writer.h) or closed. */
MUST_USE bool draft_open(Draft *draft, const Container *container, const PartitionKey *key,
                         Call *call, Error *error);
void draft_close(Draft *draft);
/* That no other node can have written its items since it read them. `range` holds its key now. */
MUST_USE bool draft_check_still_owned(const Draft *draft, const Range *range, Error *error);

/* *slot is NULL unless the item is there and visible. One that is stored but has expired or been
 * purged is removed along the way. */
MUST_USE bool draft_find_id(Draft *draft, Slice id, Slot **slot, Error *error);
MUST_USE bool draft_find_number(Draft *draft, uint64_t number, Slot **slot, Error *error);

/* Makes `item` the slot's, or a new slot's if that is NULL; a NULL `item` deletes. Refuses a unique
 * key that is taken and growth past the logical limit. Gives the work to charge for. */
MUST_USE bool draft_put(Draft *draft, Slot *slot, Item *item, IndexChange *work, Error *error);

/* Fills in `commit`, for a partition that has these rules. */
void draft_prepare(Draft *draft, const PartitionRules *rules, Error *error);
