#include "net/server.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>

#include "base/log.h"
#include "base/memory.h"
#include "net/connection.h"

enum {
    LOOPS_MAX = 64,
    SURPLUS_CONNECTIONS_MAX = 256, /* Accepted past the limit, to be refused in words. */
    OTHER_FILES_MAX = 4096,        /* Left for the store and the rest of the process. */
    FULL_PAUSE_MS = 20,
};

struct HttpServer {
    Service service;
    HttpListener listener;
    pthread_t acceptor;
    bool accepting;
    atomic_bool stopping;
    Loop *loops[LOOPS_MAX];
    size_t loop_count;
};

static const char *const lane_names[LANE_COUNT] = {[LANE_WRITE] = "orrery-write",
                                                   [LANE_QUERY] = "orrery-query",
                                                   [LANE_SLOW] = "orrery-slow",
                                                   [LANE_RELAYED] = "orrery-relayed",
                                                   [LANE_PEER] = "orrery-peer"};

HttpLimits http_default_limits(void) {
    size_t cores = uv_available_parallelism();
    return (HttpLimits){
        .loop_count = cores,
        .connections_max = 10000,
        .body_size_max = 2 * MB + 256 * KB, /* The largest item, with room for what wraps it. */
        .buffered_bytes_max = 256 * MB,
        .transfer_timeout_ms = 30000,
        .idle_timeout_ms = 300000,
        .queue_timeout_ms = 5000,
        .lanes = {[LANE_WRITE] = {.threads_max = MAX_OF(128, 8 * cores), .queue_max = 2048},
                  [LANE_QUERY] = {.threads_max = 4 * cores, .queue_max = 1024},
                  [LANE_SLOW] = {.threads_max = 32, .queue_max = 256},
                  [LANE_RELAYED] = {.threads_max = MAX_OF(128, 8 * cores), .queue_max = 2048},
                  [LANE_PEER] = {.threads_max = 32, .queue_max = 2048}},
    };
}

static size_t affordable_connections(size_t wanted) {
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    rlim_t needed = wanted + SURPLUS_CONNECTIONS_MAX + OTHER_FILES_MAX;
    if (files.rlim_cur < needed) {
        files.rlim_cur = MIN_OF(files.rlim_max, needed);
        setrlimit(RLIMIT_NOFILE, &files);
        getrlimit(RLIMIT_NOFILE, &files);
    }
    size_t sockets = files.rlim_cur - MIN_OF(files.rlim_cur / 4, OTHER_FILES_MAX);
    size_t affordable = sockets - MIN_OF(sockets / 2, SURPLUS_CONNECTIONS_MAX);
    if (affordable < wanted)
        log_write(LOG_INFO, "The limit on open files allows only %zu connections.", affordable);
    return MIN_OF(wanted, affordable);
}

/* False if there is no room for another. Until there is, new ones wait in the kernel's queue. */
static bool accept_one(HttpServer *server) {
    size_t total = 0, limit = server->service.limits.connections_max;
    Loop *emptiest = server->loops[0];
    for (size_t i = 0; i < server->loop_count; i++) {
        total += server->loops[i]->connection_count;
        if (server->loops[i]->connection_count < emptiest->connection_count)
            emptiest = server->loops[i];
    }
    if (total >= limit + MIN_OF(limit, SURPLUS_CONNECTIONS_MAX))
        return false;
    int descriptor = accept4(server->listener.socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (descriptor < 0)
        return errno == EAGAIN || errno == ECONNABORTED;
    connection_adopt(emptiest, descriptor, total >= limit);
    return true;
}

/* One thread deals the connections out. The kernel, left to it, spreads a small pool unevenly. */
static void *accept_connections(void *argument) {
    HttpServer *server = argument;
    pthread_setname_np(pthread_self(), "orrery-accept");
    struct pollfd listening = {.fd = server->listener.socket, .events = POLLIN};
    while (!server->stopping)
        if (poll(&listening, 1, -1) > 0 && !accept_one(server) && !server->stopping)
            poll(NULL, 0, FULL_PAUSE_MS);
    return NULL;
}

static bool start_threads(HttpServer *server, Error *error) {
    size_t wanted = MIN_OF(server->service.limits.loop_count, LOOPS_MAX);
    for (; server->loop_count < wanted; server->loop_count++)
        if (!(server->loops[server->loop_count] = loop_start(&server->service, error)))
            return false;
    int code = listen(server->listener.socket, SOMAXCONN)
                   ? errno
                   : pthread_create(&server->acceptor, NULL, accept_connections, server);
    server->accepting = !code;
    return !code || error_status(error, STATUS_UNAVAILABLE, "Cannot listen on %s, port %u: %s.",
                                 server->listener.address, server->listener.port, strerror(code));
}

HttpServer *http_server_start(HttpListener *listener, Certificate *certificate,
                              const HttpLimits *limits, HttpHandler handler, Error *error) {
    assert(limits->loop_count);
    signal(SIGPIPE, SIG_IGN);
    HttpServer *server = NEW(HttpServer);
    server->listener = *listener;
    listener->socket = -1;

    Service *service = &server->service;
    service->handler = handler;
    service->limits = *limits;
    service->limits.connections_max = affordable_connections(limits->connections_max);
    service->port = listener->port;
    service->certificate = certificate;
    for (size_t lane = LANE_LOOP + 1; lane < LANE_COUNT; lane++)
        service->lanes[lane] = lane_open(lane_names[lane], limits->lanes[lane]);

    if (start_threads(server, error))
        return server;
    http_server_stop(server);
    return NULL;
}

void http_server_stop(HttpServer *server) {
    if (!server)
        return;
    server->stopping = true;
    if (server->accepting) {
        shutdown(server->listener.socket, SHUT_RDWR); /* Wakes the acceptor. */
        pthread_join(server->acceptor, NULL);
    }
    http_listener_close(&server->listener);
    for (size_t i = 0; i < server->loop_count; i++)
        loop_begin_stop(server->loops[i]);
    for (size_t i = 0; i < server->loop_count; i++)
        loop_join(server->loops[i]);
    for (size_t lane = 0; lane < LANE_COUNT; lane++)
        lane_close(server->service.lanes[lane]);
    for (size_t i = 0; i < server->loop_count; i++)
        loop_free(server->loops[i]);
    free(server);
}
