/* sql/gateway/pins.h: the partition keys to which a query's filter confines it. The answer may name
 * keys that match nothing, but never leaves out one that could. */
#pragma once
#include "partition/key.h"
#include "sql/ast.h"

typedef struct {
    bool pinned; /* Otherwise any key may match, and the list is empty. */
    /* Distinct, in EPK order, and of one length: full keys, or prefixes of a hierarchical key.
     * Pinned to none means that no item can match, or that the query reads no items. */
    LIST(PartitionKey) keys;
} KeyPins;

KeyPins pins_find(const Statement *statement, const KeyDefinition *definition, Arena *arena);

/* The one full key, or NULL. */
static inline const PartitionKey *pins_only_key(const KeyPins *pins,
                                                const KeyDefinition *definition) {
    return pins->keys.count == 1 && key_is_full(definition, pins->keys.items) ? pins->keys.items
                                                                              : NULL;
}

/* The distinct values that a matching item may have at `path`, with undefined standing also for
 * arrays and objects. False if it may have any. */
bool pins_at_path(const Statement *statement, const JsonPath *path, Arena *arena, JsonList *values);
