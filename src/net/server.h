/* net/server.h: HTTP and HTTPS on one port, with an event loop per core and bounded worker lanes.
 */
#pragma once
#include "net/certificate.h"
#include "net/http.h"
#include "net/listener.h"

/* Where a request runs. Each lane has its own threads and queue, so one cannot starve another. */
typedef enum {
    LANE_LOOP,  /* On the event loop: never waits for a sync, a scan, a script or a write's lock. */
    LANE_WRITE, /* Mostly waits, so it has many threads. */
    LANE_QUERY, /* Mostly computes. */
    LANE_SLOW,  /* Scripts and administration, which may take seconds or more. */
    /* In a cluster, a thread waits for another node only on a later lane than its own, so nodes
     * never wait for each other in a circle. */
    LANE_RELAYED, /* Clients' requests that another node has passed on. */
    LANE_PEER,    /* Other nodes' own questions. */
} HttpLane;
enum { LANE_COUNT = LANE_PEER + 1 };

typedef struct {
    void *context;
    /* Called on the event loop, so it must be quick. */
    HttpLane (*choose_lane)(void *context, const HttpRequest *request);
    /* The request and `arena` live until the response has been sent. */
    void (*handle)(void *context, const HttpRequest *request, Arena *arena, HttpResponse *response);
    /* Words a refusal of the server's own: bad framing, too large, too slow, too busy. */
    void (*refuse)(void *context, const Error *error, Arena *arena, HttpResponse *response);
} HttpHandler;

typedef struct {
    size_t threads_max; /* Started as they are needed. */
    size_t queue_max;   /* Requests waiting for a thread. */
} LaneLimits;

/* Past a limit on size the answer is 413, on time 408, and on load 429 with SUBSTATUS_SERVER_BUSY.
 */
typedef struct {
    size_t loop_count;
    size_t connections_max; /* Lowered if the process may not open so many files. */
    size_t body_size_max;
    /* Half is for requests not yet answered, and half for responses not yet taken. A few KB for
     * each connection go uncounted, so that large requests never crowd out small ones. */
    size_t buffered_bytes_max;
    /* To send a request, or take a response. A large one gets longer, by its size. */
    uint64_t transfer_timeout_ms;
    uint64_t idle_timeout_ms;
    uint64_t queue_timeout_ms; /* A request that waited longer for a thread is refused, not run. */
    LaneLimits lanes[LANE_COUNT];
} HttpLimits;

HttpLimits http_default_limits(void);

typedef struct HttpServer HttpServer;

/* Serves on threads of its own. Takes over the listener, even on failure, and borrows the
 * certificate. Makes the process ignore SIGPIPE, and raises its limit of open files. NULL on
 * failure. */
MUST_USE HttpServer *http_server_start(HttpListener *listener, Certificate *certificate,
                                       const HttpLimits *limits, HttpHandler handler, Error *error);

/* Stops accepting, answers the requests that have begun, joins every thread and frees the server.
 * A client that is still sending or receiving gets a few seconds. Accepts NULL. */
void http_server_stop(HttpServer *server);
