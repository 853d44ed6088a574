/* engine/engine.h: the database, as typed calls that know no wire protocol. Any thread may call it.
 * Unless a call says otherwise it may wait for a lock, a scan or a sync. */
#pragma once
#include "base/clock.h"
#include "store/store.h"

typedef struct Engine Engine;
typedef struct ClusterOptions ClusterOptions; /* engine/cluster.h */

#define DEFAULT_ACCOUNT "local"

typedef struct {
    Store *store;                  /* Borrowed, like the clock and the key. */
    const ClusterOptions *cluster; /* NULL on one machine. Else `store` serves only backups. */
    const Clock *clock;
    Slice server_key;                       /* Decoded: the default account's first primary key. */
    bool throttle;                          /* Off, requests are still charged and metered. */
    uint64_t physical_limit, logical_limit; /* In bytes. */
    int64_t history_retention_s; /* For the all-versions feed, where a container sets none. */
    bool older_shared_minimum;   /* 400 RU/s more for each container of a shared database. */
    bool manual_maintenance;     /* Starts no threads: the caller runs engine_maintain. */
    /* The default account's settings. */
    bool serverless, burst_capacity;
    const char *consistency; /* Its default level, by the service's name. */
} EngineOptions;

/* The service's limits, throttling on, and the system's clock. */
EngineOptions engine_default_options(Store *store);

/* Loads the catalog and clears away what a crash left unfinished. NULL on failure. */
MUST_USE Engine *engine_open(const EngineOptions *options, Error *error);
const EngineOptions *engine_options(const Engine *engine);

/* Does a round of background work: splits, reindexing, expiry, trimming. True if there was any. */
bool engine_maintain(Engine *engine);

/* Makes long work, such as a split, give up soon. Other calls go on working. */
void engine_interrupt(Engine *engine);
bool engine_is_interrupted(Engine *engine);
/* Every call must have returned, and every container been closed. Accepts NULL. */
void engine_close(Engine *engine);
