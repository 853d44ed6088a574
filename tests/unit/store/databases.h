/* Empty databases on the server at $ORRERY_TEST_POSTGRES, which tools/with-postgres starts. */
#pragma once
#include "store/postgres/leased.h"
#include "support/check.h"

/* The URL of a new one. */
const char *database_create(void);
/* As the superuser, on a connection of its own. Gives the first value, or "". */
const char *database_sql(const char *url, const char *sql);

/* Never NULL. Its clock stands still until clock_advance. */
ReplicaSet *test_set_open(const char *url, ReplicaSet *first);
void clock_advance(int seconds);

/* Commits one row, which must succeed. */
void put_row(Store *store, Slice key, const char *value);
