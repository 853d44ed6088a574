/* engine/query/pending.h: a transaction's own writes, as a source for the queries that run in it.
 */
#pragma once
#include "engine/query.h"
#include "sql/execute.h"

typedef struct {
    ItemSource source; /* First, so that a pointer to it is one to the whole. */
    const PendingList *writes;
    size_t next;
} PendingSource;

/* Gives the items by ascending number, with no sort keys. Borrows `writes`. */
PendingSource pending_source(const PendingList *writes);

/* Whether the stored item of that number has been replaced or deleted. */
bool pending_supersedes(const PendingList *writes, uint64_t number);
