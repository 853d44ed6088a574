/* engine/write/compose.h: from what a client sent to the item that is stored. */
#pragma once
#include "engine/items.h"

/* The whole key that an operation names, as ItemOperation.key describes it. */
MUST_USE bool key_named(const Container *container, const PartitionKey *named, Arena *arena,
                        PartitionKey *key, Error *error);

/* Checks the body, its id and its key. */
MUST_USE bool compose_check(const Container *container, const PartitionKey *key, Json body,
                            Arena *arena, Error *error);

/* For a checked body: fills in the rest of an item that has its number, its time and its key. */
MUST_USE bool compose_item(const Container *container, Json body, Arena *arena, Item *item,
                           Error *error);

static inline Slice item_id(const Item *item) {
    return json_text(json_field(item->body, "id"));
}
