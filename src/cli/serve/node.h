/* cli/serve/node.h: an engine, its API and an HTTP server, started and stopped as one. */
#pragma once
#include "cli/serve/settings.h"

typedef struct {
    Engine *engine;
    Api *api;
    HttpServer *server;
} Node;

/* Borrows the store and the certificate, and takes over the listener. Stop it after a failure too.
 */
MUST_USE bool node_start(Node *node, const ServeSettings *settings, Store *store,
                         Certificate *certificate, HttpListener *listener, Error *error);
/* Answers the requests that have begun. Accepts a zeroed node. */
void node_stop(Node *node);
