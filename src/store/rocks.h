/* store/rocks.h: the embedded store, on RocksDB. */
#pragma once
#include "store/store.h"

typedef struct {
    const char *directory; /* Created if missing. NULL keeps everything in memory. */
    size_t cache_bytes;    /* 0 for the default. */
} RocksOptions;

/* Refuses a directory that another process has open, or whose format version is unknown.
 * NULL on failure. */
MUST_USE Store *rocks_open(const RocksOptions *options, Error *error);
