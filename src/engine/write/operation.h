/* engine/write/operation.h: what each verb does, and what it costs. */
#pragma once
#include "engine/write/draft.h"
#include "engine/write/locks.h"

/* What an operation needs to have locked. */
Claim operation_claim(const Container *container, const PartitionKey *key,
                      const ItemOperation *operation);

/* Charges the call, and fills in `result->charge` even if the operation is refused. */
MUST_USE bool operation_apply(Draft *draft, const ItemOperation *operation, ItemResult *result,
                              Error *error);

/* The answer to a read that found `item`, which may be NULL. It works out the charge only. */
MUST_USE bool operation_answer_read(const ItemOperation *operation, const Item *item,
                                    Consistency consistency, ItemResult *result, Error *error);
