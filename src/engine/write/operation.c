#include "engine/write/operation.h"

#include "engine/charge.h"
#include "engine/container/numbers.h"
#include "engine/etag.h"
#include "engine/patch.h"
#include "engine/write/compose.h"

static bool takes_id_from_body(ItemVerb verb) {
    return verb == ITEM_CREATE || verb == ITEM_UPSERT;
}

Claim operation_claim(const Container *container, const PartitionKey *key,
                      const ItemOperation *operation) {
    Slice in_body = json_text(json_field(operation->body, "id"));
    Slice id = takes_id_from_body(operation->verb) ? in_body : operation->id;
    bool reaches_others = container->definition.rules.unique_keys.count || operation->number ||
                          (operation->verb == ITEM_REPLACE && !slice_equal(id, in_body));
    return claim_make(key->encoded, reaches_others ? (Slice){0} : id);
}

static bool report_missing(const ItemOperation *operation, Error *error) {
    return error_status(error, STATUS_NOT_FOUND,
                        "Entity with the specified id does not exist in the system: this logical "
                        "partition has no item '%.*s'.",
                        SLICE_ARGS(operation->number ? SLICE("of that _rid") : operation->id));
}

static bool report_taken(Slice id, Error *error) {
    return error_status(error, STATUS_CONFLICT,
                        "Entity with the specified id already exists in the system: '%.*s'.",
                        SLICE_ARGS(id));
}

bool operation_answer_read(const ItemOperation *operation, const Item *item,
                           Consistency consistency, ItemResult *result, Error *error) {
    *result = (ItemResult){.charge = charge_at(consistency, CHARGE_MISS)};
    if (!item)
        return report_missing(operation, error);
    result->etag = etag_of(item->body);
    result->item_lsn = item->lsn;
    result->status = STATUS_NOT_MODIFIED;
    if (etag_matches(operation->if_none_match, result->etag))
        return true;
    result->status = STATUS_OK;
    result->body = item->body;
    result->charge = charge_rounded(charge_at(consistency, charge_read(item->size)));
    return true;
}

static bool is_unindexed(const Container *container, const ItemOperation *operation,
                         const Item *old) {
    if (operation->indexing != INDEXING_DEFAULT)
        return operation->indexing == INDEXING_EXCLUDE;
    return operation->verb == ITEM_PATCH && old
               ? old->unindexed
               : !index_policy_is_automatic(container->definition.rules.index);
}

/* Creates, or replaces what is in `slot`. */
static bool write_body(Draft *draft, const ItemOperation *operation, Slot *slot, Json body,
                       ItemResult *result, Error *error) {
    const Container *container = draft->container;
    Arena *arena = draft->call->arena;
    const Item *old = slot ? slot->item : NULL;
    Item *item = ARENA_NEW(arena, Item);
    *item = (Item){.number = old ? old->number : 0,
                   .written_s = draft->visibility.now_s,
                   .unindexed = is_unindexed(container, operation, old),
                   .epk = draft->key.epk,
                   .key = draft->key.encoded};
    IndexChange work;
    if ((!old && !numbers_take(container, draft->view, &item->number, error)) ||
        !compose_item(container, body, arena, item, error) ||
        !draft_put(draft, slot, item, &work, error))
        return false;
    *result = (ItemResult){
        old ? STATUS_OK : STATUS_CREATED, item->body, etag_of(item->body),
        .charge = old ? charge_replace(old->size, item->size, work.scalars_changed, work.terms > 0)
                      : charge_write(item->size, work.terms)};
    return true;
}

static bool replace(Draft *draft, const ItemOperation *operation, Slot *slot, ItemResult *result,
                    Error *error) {
    Slice id = json_text(json_field(operation->body, "id"));
    Slot *holder = NULL;
    if (!slice_equal(id, item_id(slot->item)) && !draft_find_id(draft, id, &holder, error))
        return false;
    return holder ? report_taken(id, error)
                  : write_body(draft, operation, slot, operation->body, result, error);
}

static bool patch(Draft *draft, const ItemOperation *operation, Slot *slot, ItemResult *result,
                  Error *error) {
    const Container *container = draft->container;
    Json patched;
    size_t count;
    if (!patch_apply(draft->call->arena, engine_options(container->engine)->clock,
                     &container->definition, operation->body, slot->item->body, &patched, &count,
                     error) ||
        !write_body(draft, operation, slot, patched, result, error))
        return false;
    result->charge += charge_patch(count);
    return true;
}

static bool remove_item(Draft *draft, Slot *slot, ItemResult *result, Error *error) {
    size_t size = slot->item->size;
    IndexChange work;
    if (!draft_put(draft, slot, NULL, &work, error))
        return false;
    *result = (ItemResult){STATUS_NO_CONTENT, .charge = charge_write(size, work.terms)};
    return true;
}

static bool check_conditions(const ItemOperation *operation, const Item *item, Error *error) {
    Slice etag = etag_of(item->body);
    return etag_require(operation->if_match, etag, error) &&
           (!etag_matches(operation->if_none_match, etag) ||
            error_status(error, STATUS_PRECONDITION_FAILED,
                         "The item exists with an etag that If-None-Match rules out."));
}

static bool carry_out(Draft *draft, const ItemOperation *operation, ItemResult *result,
                      Error *error) {
    ItemVerb verb = operation->verb;
    bool from_body = takes_id_from_body(verb);
    if ((from_body || verb == ITEM_REPLACE) &&
        !compose_check(draft->container, &draft->key, operation->body, draft->call->arena, error))
        return false;
    Slice id = from_body ? json_text(json_field(operation->body, "id")) : operation->id;
    if (!id.size && !operation->number)
        return error_bad_request(error, "The operation needs the id of an item.");
    Slot *slot;
    if (!(operation->number && !from_body
              ? draft_find_number(draft, operation->number, &slot, error)
              : draft_find_id(draft, id, &slot, error)))
        return false;
    if (verb == ITEM_READ)
        return operation_answer_read(operation, slot ? slot->item : NULL, CONSISTENCY_SESSION,
                                     result, error);
    if (!slot)
        return from_body ? write_body(draft, operation, NULL, operation->body, result, error)
                         : report_missing(operation, error);
    if (verb == ITEM_CREATE)
        return report_taken(id, error);
    if (!check_conditions(operation, slot->item, error))
        return false;
    return verb == ITEM_DELETE  ? remove_item(draft, slot, result, error)
           : verb == ITEM_PATCH ? patch(draft, operation, slot, result, error)
                                : replace(draft, operation, slot, result, error);
}

static double charge_refusal(ItemVerb verb, const Error *error) {
    if (error_is_servers(error))
        return 0;
    return verb == ITEM_READ || error->substatus == SUBSTATUS_PATCH_CONDITION
               ? CHARGE_MISS
               : CHARGE_REFUSED_WRITE;
}

bool operation_apply(Draft *draft, const ItemOperation *operation, ItemResult *result,
                     Error *error) {
    bool ok = carry_out(draft, operation, result, error);
    if (!ok)
        *result = (ItemResult){error->status, .charge = charge_refusal(operation->verb, error)};
    result->charge = charge_rounded(result->charge);
    range_charge(draft->range, draft->key.encoded, result->charge, draft->call);
    return ok;
}
