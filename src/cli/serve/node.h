/* cli/serve/node.h: an engine, its API and an HTTP server, started and stopped as one. */
#pragma once
#include "cli/serve/backing.h"
#include "engine/cluster.h"

typedef struct {
    ClusterOptions cluster;
    Peers *peers;
    Engine *engine;
    Api *api;
    HttpServer *server;
} Node;

/* Borrows the backing and the certificate, and takes over the listener. Stop it after a failure
 * too.
 */
MUST_USE bool node_start(Node *node, const ServeSettings *settings, const Backing *backing,
                         Certificate *certificate, HttpListener *listener, Error *error);
/* Answers the requests that have begun. Accepts a zeroed node. */
void node_stop(Node *node);
