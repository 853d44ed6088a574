/* net/connection.h: one client's socket, with or without TLS. Private to the server. All but
 * connection_adopt are for the loop's own thread. */
#pragma once
#include "net/loop.h"

/* What the connection is waiting for, which decides how long it may wait. */
typedef enum {
    AWAIT_FIRST_REQUEST,
    AWAIT_NEXT_REQUEST,
    AWAIT_REST_OF_REQUEST,
    AWAIT_WORKER,
    AWAIT_READER,
    AWAIT_HANGUP,
    AWAIT_RELEASE, /* Closed. It is freed once libuv and any worker have let go of it. */
} Awaited;

struct Connection {
    uv_tcp_t socket;
    Loop *loop;
    Connection *previous, *next;
    Job arrival;
    int descriptor;
    bool surplus; /* Past the limit of connections: it is kept only to be told so. */

    TlsSession *tls;
    Awaited awaited;
    uint64_t since_ms, heard_ms;
    bool reading, ended, released;

    Buffer input;         /* Bytes that could not be served straight from the loop's scratch. */
    Exchange *exchange;   /* The request that is being read, or that a worker has. */
    size_t working_bytes; /* The size of the request that a worker has; else 0. */
    size_t unsent_bytes;
    size_t counted_bytes; /* Its share of the service's request_bytes. */
    bool finished;        /* The last response has been given. */
};

/* Hands an accepted socket to the loop. Any thread may call it. */
void connection_adopt(Loop *loop, int descriptor, bool surplus);

/* True if it can take a request now. */
bool connection_is_ready(const Connection *connection);

/* Sends what it can at once, and copies the rest. Appends to `head` as it likes. */
void connection_send(Connection *connection, Buffer *head, Slice body);

/* Decides what to wait for next. Every event ends with this, which may free the connection. */
void connection_settle(Connection *connection);

void connection_check_deadline(Connection *connection);

/* True while the responses that clients have not taken fill their share of memory. */
bool responses_are_piling_up(const Service *service);
