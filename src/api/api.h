/* api/api.h: every wire protocol of the server's port, as one HTTP handler over an engine. */
#pragma once
#include "engine/engine.h"
#include "net/server.h"

typedef struct Api Api;
typedef struct Peers Peers; /* api/cluster/peers.h */

#define DEFAULT_REGION "Local"

typedef struct {
    Engine *engine;
    Peers *peers; /* If the engine is a node of a cluster. */
    /* The endpoint to advertise, behind a proxy that ends TLS. NULL follows each request. */
    const char *public_url;
    const char *region;          /* This server's. NULL is DEFAULT_REGION. */
    const char *certificate_pem; /* Public: what `orrery cert` fetches. */
    const char *record_path;     /* Where to record the requests as a workload. NULL for nowhere. */
} ApiOptions;

/* Borrows what the options point to. NULL on failure. */
MUST_USE Api *api_open(const ApiOptions *options, Error *error);
HttpHandler api_handler(Api *api);
/* Every thread that ran the handler, other than the caller, must have ended. Accepts NULL. */
void api_close(Api *api);
