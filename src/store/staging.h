/* store/staging.h: makes a data directory that is either whole or still unused. */
#pragma once
#include "store/rocks.h"

typedef bool (*StoreFiller)(void *context, Store *store, Error *error);

/* Fills a store aside, and moves it into `options->directory` once it is durable. If that directory
 * already holds a store, nothing is done and the failure is a 409. */
MUST_USE bool staging_create(const RocksOptions *options, StoreFiller fill, void *context,
                             Error *error);
