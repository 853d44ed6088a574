/* engine/rid.h: resource ids (_rid). SDKs decode them, so the layout is the service's. */
#pragma once
#include "base/arena.h"

typedef enum {
    RESOURCE_ROOT,
    RESOURCE_GROUP, /* A resource group of the management API. */
    RESOURCE_ACCOUNT,
    RESOURCE_DATABASE,
    RESOURCE_CONTAINER,
    RESOURCE_USER,
    RESOURCE_PERMISSION,
    RESOURCE_PROCEDURE,
    RESOURCE_TRIGGER,
    RESOURCE_FUNCTION,
    /* These have ids, but no place of their own in the catalog. */
    RESOURCE_OFFER,
    RESOURCE_RANGE,
    RESOURCE_ITEM,
} ResourceKind;

typedef struct {
    uint8_t bytes[16];
    uint8_t size;
} Rid;

/* `number` is not 0. The parent of a database or an offer is the zeroed Rid. */
Rid rid_make(const Rid *parent, ResourceKind kind, uint64_t number);
Slice rid_text(Arena *arena, const Rid *rid);
/* False unless `text` is a well-formed id of that kind. */
MUST_USE bool rid_parse(Slice text, ResourceKind kind, Rid *rid);
/* The number that it was made from. */
uint64_t rid_number(const Rid *rid);
bool rid_is_under(const Rid *rid, const Rid *ancestor);
