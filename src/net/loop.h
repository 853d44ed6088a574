/* net/loop.h: one event loop and its thread. Private to the server.
 *
 *   server.c      accepts, and gives each socket to the loop that has the fewest
 *   loop.c        receives sockets and finished work from other threads, and sweeps for timeouts
 *   connection.c  moves bytes: the socket, TLS, deadlines, closing
 *   exchange.c    turns bytes into requests and responses, one at a time on each connection
 */
#pragma once
#include <pthread.h>
#include <stdatomic.h>
#include <uv.h>

#include "net/lane.h"

#define OWNER_OF(pointer, Type, member) ((Type *)((char *)(pointer)-offsetof(Type, member)))

typedef struct Connection Connection;
typedef struct Exchange Exchange;

/* What all loops share. Only the counters change. */
typedef struct {
    HttpHandler handler;
    HttpLimits limits;
    uint16_t port;
    Certificate *certificate;
    Lane *lanes[LANE_COUNT];
    atomic_size_t request_bytes, response_bytes;
} Service;

typedef struct {
    Service *service;
    uv_loop_t events;
    uv_timer_t sweeper;
    pthread_t thread;
    atomic_size_t connection_count;

    /* The mailbox, which other threads fill. Wake-ups that come close together merge into one. */
    pthread_mutex_t lock;
    uv_async_t bell;
    Job *mail, *last_mail;

    /* The rest is for the loop's own thread. */
    Connection *connections;
    Job stop;
    bool stopping;
    uint64_t stopping_since_ms;
    Exchange *spares;
    size_t spare_count;
    time_t date_s;
    char date_line[48];
    /* Scratch, so that a connection between requests owns no buffer. */
    Buffer received, decrypted, head, encrypted;
} Loop;

/* NULL on failure. */
MUST_USE Loop *loop_start(Service *service, Error *error);

/* Any thread may call these. A job runs on the loop's thread. */
void loop_post(Loop *loop, Job *job);
void loop_begin_stop(Loop *loop);

/* Waits for the last connection to end. Workers may still be leaving loop_post, so free it later.
 */
void loop_join(Loop *loop);
void loop_free(Loop *loop);

void loop_add_connection(Loop *loop, Connection *connection);
void loop_remove_connection(Loop *loop, Connection *connection);

/* "Date: ...", with its line ending. */
Slice loop_date_line(Loop *loop);
