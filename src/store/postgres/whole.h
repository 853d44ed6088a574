/* store/postgres/whole.h: a cluster's rows as the one store that an embedded server would have, for
 * backing up and restoring. */
#pragma once
#include "store/postgres/replica_set.h"
#include "store/staging.h"

/* Does no I/O, and refuses commits. A snapshot is one state of the catalog, with the rows of every
 * partition as they were at some moment while that state was current. sets[0] holds the catalog. */
MUST_USE Store *whole_store_open(ReplicaSet *const *sets, size_t count);

/* Fills the first set of a cluster that has never been served, wholly or not at all. Otherwise
 * nothing is done and the failure is a 409. */
MUST_USE bool whole_store_create(ReplicaSet *first, StoreFiller fill, void *context, Error *error);
