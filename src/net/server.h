/* net/server.h: HTTP and HTTPS on one port, with an event loop per core and bounded worker lanes.
 */
#pragma once
#include "net/http.h"

/* Where a request runs. Each lane has its own threads and queue, so one cannot starve another. */
typedef enum {
    LANE_LOOP,  /* On the event loop: never waits for a sync, a scan, a script or a write's lock. */
    LANE_WRITE, /* Mostly waits, so it has many threads. */
    LANE_QUERY, /* Mostly computes. */
    LANE_SLOW,  /* Scripts and administration, which may take seconds or more. */
} HttpLane;

typedef struct {
    void *context;
    /* Called on the event loop, so it must be quick. */
    HttpLane (*choose_lane)(void *context, const HttpRequest *request);
    /* The request and `arena` live until the response has been sent. */
    void (*handle)(void *context, const HttpRequest *request, Arena *arena, HttpResponse *response);
    /* Words a refusal of the server's own: bad framing, too large, too slow, too busy. */
    void (*refuse)(void *context, const Error *error, Arena *arena, HttpResponse *response);
} HttpHandler;
