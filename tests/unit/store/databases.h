/* Empty databases on the server at $ORRERY_TEST_POSTGRES, which tools/with-postgres starts. */
#pragma once
#include "store/postgres/leased.h"
#include "support/check.h"

/* The URL of a new one. */
const char *database_create(void);
/* As the superuser, on a connection of its own. Gives the first value, or "". */
const char *database_sql(const char *url, const char *sql);
/* Waits for a query to give true. */
void database_await(const char *url, const char *condition);
/* Changes a setting of the whole server. */
void database_configure(const char *url, const char *name, const char *value);

/* Never NULL. It is in the region West, and its clock stands still until clock_advance. */
ReplicaSet *test_set_open(const char *url, ReplicaSet *first);
void clock_advance(int seconds);

/* Commits one row, which must succeed. */
void put_row(Store *store, Slice key, const char *value);
/* Gives 0, or the failure's status. Any thread may call it. */
int try_put_row(Store *store, Slice key, const char *value);

/* These give the value, "absent", or the failure's status. */
const char *row_or_status(Store *store, const StoreSnapshot *snapshot, Slice key);
const char *row_by_ticket(ReplicaSet *set, uint64_t storage_id, ReadSource source, Ticket ticket,
                          Slice key);

Ticket fetched_ticket(ReplicaSet *set, uint64_t storage_id, ReadSource source);
