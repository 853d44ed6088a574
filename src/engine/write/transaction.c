#include "engine/transaction.h"

#include "engine/charge.h"
#include "engine/write/compose.h"
#include "engine/write/operation.h"
#include "engine/write/writer.h"
#include "json/text.h"

struct Transaction {
    Writer writer;
    Claim claim;
    Draft draft;
};

static Transaction *begin(const Container *container, const PartitionKey *key, Claim claim,
                          Call *call, Error *error) {
    Transaction *transaction = arena_alloc(call->arena, sizeof *transaction);
    Writer *writer = &transaction->writer;
    transaction->claim = claim;
    if (!range_admit(container, route_epk(container, key->epk), key->encoded, call, error) ||
        !writer_begin(writer, container, &transaction->claim, 1, call->arena, error))
        return NULL;
    if (draft_open(&transaction->draft, writer->container, key, call, error))
        return transaction;
    writer_end(writer);
    return NULL;
}

Transaction *transaction_begin(const Container *container, const PartitionKey *key, Call *call,
                               Error *error) {
    PartitionKey whole;
    return key_named(container, key, call->arena, &whole, error)
               ? begin(container, &whole, claim_make(whole.encoded, (Slice){0}), call, error)
               : NULL;
}

const Container *transaction_container(const Transaction *transaction) {
    return transaction->writer.container;
}

bool transaction_apply(Transaction *transaction, const ItemOperation *operation, ItemResult *result,
                       Error *error) {
    Draft *draft = &transaction->draft;
    if (!operation->key || slice_equal(operation->key->encoded, draft->key.encoded))
        return operation_apply(draft, operation, result, error);
    Arena *arena = draft->call->arena;
    *result = (ItemResult){STATUS_BAD_REQUEST};
    return error_set(error, STATUS_BAD_REQUEST, SUBSTATUS_KEY_MISMATCH,
                     "A transaction stays within one logical partition. This one is in %.200s, and "
                     "the operation in %.200s.",
                     json_to_text(arena, key_to_array(arena, draft->key.encoded)).data,
                     json_to_text(arena, key_to_array(arena, operation->key->encoded)).data);
}

static int compare_writes(const void *left, const void *right) {
    const PendingWrite *a = left, *b = right;
    return (a->number > b->number) - (a->number < b->number);
}

PendingList transaction_writes(const Transaction *transaction, Arena *arena) {
    PendingList writes = {0};
    LIST_EACH (entry, &transaction->draft.by_number.entries) {
        const Slot *slot = entry->value;
        if (slot->item != slot->stored)
            LIST_PUSH(arena, &writes,
                      (PendingWrite){(slot->item ? slot->item : slot->stored)->number, slot->item});
    }
    if (writes.count)
        qsort(writes.items, writes.count, sizeof *writes.items, compare_writes);
    return writes;
}

bool transaction_commit(Transaction *transaction, Error *error) {
    bool ok = writer_commit_one(&transaction->writer, &transaction->draft, error);
    writer_end(&transaction->writer);
    return ok;
}

void transaction_abandon(Transaction *transaction) {
    draft_close(&transaction->draft);
    writer_end(&transaction->writer);
}

static bool read_item(const Container *container, const PartitionKey *key,
                      const ItemOperation *operation, Call *call, ItemResult *result,
                      Error *error) {
    const Range *range = route_epk(container, key->epk);
    View *view = range_read(container, range, key->encoded, READ_ITEM, call, error);
    if (!view)
        return false;
    Item *item;
    bool ok = operation->number
                  ? view_item(view, operation->number, call->arena, &item, error)
                  : view_item_by_id(view, key->encoded, operation->id, call->arena, &item, error);
    view_close(view);
    if (!ok)
        return false;
    Visibility visibility = container_visibility(container);
    if (item && !(slice_equal(item->key, key->encoded) && item_is_visible(item, &visibility)))
        item = NULL;
    ok = operation_answer_read(operation, item, call->consistency, result, error);
    range_charge(range, key->encoded, result->charge, call);
    return ok;
}

bool item_run(const Container *container, const ItemOperation *operation, Call *call,
              ItemResult *result, Error *error) {
    PartitionKey key;
    if (!key_named(container, operation->key, call->arena, &key, error))
        return false;
    if (operation->verb == ITEM_READ)
        return read_item(container, &key, operation, call, result, error);
    Transaction *transaction =
        begin(container, &key, operation_claim(container, &key, operation), call, error);
    if (!transaction)
        return false;
    if (!operation_apply(&transaction->draft, operation, result, error)) {
        transaction_abandon(transaction);
        return false;
    }
    if (!transaction_commit(transaction, error))
        return false;
    result->item_lsn = call->lsn;
    return true;
}
