/* api/cluster/relay.h: lets any node answer any request.
 *
 * The node that a client reached tries the request itself. If the answer is that another node has
 * the partition, it passes the request there; while none has, it waits. A node never passes on what
 * was passed to it. */
#pragma once
#include "api/cluster/peers.h"
#include "api/router.h"

/* All borrowed. */
typedef struct {
    Engine *engine;
    Peers *peers;
    const Router *router;
    HttpHandler local; /* Serves what this node can. */
} Relay;

HttpHandler relay_handler(Relay *relay);
