/* net/exchange.h: a request and its response, on a connection. Private to the server. The caller of
 * each settles the connection afterwards. */
#pragma once
#include "net/connection.h"

/* Serves the requests that these bytes complete, and keeps what is left. */
void exchange_receive(Connection *connection, char *bytes, size_t size);

/* Serves requests that were sent ahead while the connection was busy. */
void exchange_resume(Connection *connection);

/* Refuses the request that is being read. Nothing after it can be framed, so it is the last. */
void exchange_abandon(Connection *connection, const Error *error);

/* Drops whatever was received and not served. No worker may have it. */
void exchange_discard(Connection *connection);

void exchange_free_spares(Loop *loop);
