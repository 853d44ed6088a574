#include "api/cluster/relay.h"

#include <inttypes.h>
#include <unistd.h>

#include "api/access/access.h"
#include "engine/catalog.h"
#include "json/text.h"

/* How the client reached the first node, so that URLs in the answer are ones that it can use. */
#define CLIENT_HOST_HEADER "x-orrery-client-host"
#define CLIENT_TLS_HEADER "x-orrery-client-tls"

enum {
    PATIENCE_US = 10 * US_PER_S, /* Longer than a dead node's partitions take to pass on. */
    PAUSE_US_MIN = 2 * US_PER_MS,
    PAUSE_US_MAX = 200 * US_PER_MS,
    HOPS_MAX = 3, /* Without a pause. */
};

static const ApiRoute *route_of(const Relay *relay, const HttpRequest *request) {
    UrlPath path;
    const RouterEntry *entry = router_find(relay->router, request, &path);
    return entry ? entry->route : NULL;
}

static bool is_from_peer(const Relay *relay, const HttpRequest *request) {
    return request->secure &&
           cluster_knows_secret(relay->engine, http_header(&request->headers, SECRET_HEADER));
}

static bool needs_lease(const ApiRoute *route) {
    return route && route->access != ACCESS_PUBLIC;
}

/* Any read may wait for the store, so none stays on the event loop. */
static HttpLane choose_lane(void *context, const HttpRequest *request) {
    const Relay *relay = context;
    if (is_from_peer(relay, request))
        return slice_is(request->path, PEER_PATH) ? LANE_PEER : LANE_RELAYED;
    const ApiRoute *route = route_of(relay, request);
    if (!route)
        return LANE_LOOP;
    return needs_lease(route) && route->lane != LANE_SLOW ? LANE_WRITE : route->lane;
}

static void refuse(void *context, const Error *error, Arena *arena, HttpResponse *response) {
    const Relay *relay = context;
    relay->local.refuse(relay->local.context, error, arena, response);
}

/* The headers that describe the message, and not the connection that it came over. */
static HttpHeaders copy_headers(const HttpHeaders *headers, Arena *arena) {
    static const char *const left_out[] = {
        "host",           "content-length", "transfer-encoding", "connection",   "keep-alive",
        "expect",         "date",           SECRET_HEADER,       CATALOG_HEADER, CLIENT_HOST_HEADER,
        CLIENT_TLS_HEADER};
    HttpHeaders kept = {0};
    LIST_EACH (header, headers) {
        bool wanted = true;
        for (size_t i = 0; i < COUNT_OF(left_out); i++)
            wanted &= !slice_is_nocase(header->name, left_out[i]);
        if (wanted)
            LIST_PUSH(
                arena, &kept,
                (HttpHeader){arena_copy(arena, header->name), arena_copy(arena, header->value)});
    }
    return kept;
}

/* Without a lease a node serves nothing, as if every partition were passing to another. */
static bool serve_here(const Relay *relay, const HttpRequest *request, Arena *arena,
                       HttpResponse *response, Error *error) {
    if (!cluster_check_lease(relay->engine, error))
        return error_set(error, STATUS_GONE, SUBSTATUS_RANGE_MOVING, "%s", error->message);
    relay->local.handle(relay->local.context, request, arena, response);
    return true;
}

static bool pass_on(const Relay *relay, uint64_t node, const HttpRequest *request, Arena *arena,
                    HttpResponse *response, Error *error) {
    Member member;
    if (!cluster_member(relay->engine, node, arena, &member))
        return error_moving(error, 0);
    HttpRequest passed = *request;
    passed.headers = copy_headers(&request->headers, arena);
    /* A master key may have signed this in place of x-ms-date. */
    Slice date = http_header(&request->headers, "date");
    if (date.data)
        http_add_header(arena, &passed.headers, "date", date);
    http_add_header(arena, &passed.headers, CLIENT_HOST_HEADER,
                    http_header(&request->headers, "host"));
    http_add_header(arena, &passed.headers, CLIENT_TLS_HEADER,
                    slice_of(request->secure ? "true" : "false"));
    return peers_send(relay->peers, relay->engine, &member, passed, arena, response, error);
}

static bool check_not_moving(const HttpResponse *response, Arena *arena, Error *error) {
    if (response->status != STATUS_GONE ||
        header_count(&response->headers, "x-ms-substatus") != SUBSTATUS_RANGE_MOVING)
        return true;
    Json body;
    if (!json_parse(arena, response->body, &body, error))
        return false;
    error_fill(error, STATUS_GONE, SUBSTATUS_RANGE_MOVING, "%.*s",
               SLICE_ARGS(json_text(json_field(body, "message"))));
    error->elsewhere = header_count(&response->headers, ELSEWHERE_HEADER);
    return false;
}

/* At `node`, or here if that is 0. One that fails leaves nothing in `arena`. */
static bool attempt(const Relay *relay, uint64_t node, const HttpRequest *request, Arena *arena,
                    HttpResponse *response, Error *error) {
    Arena scratch = {0};
    HttpResponse answer = {0};
    bool ok = (node ? pass_on(relay, node, request, &scratch, &answer, error)
                    : serve_here(relay, request, &scratch, &answer, error)) &&
              check_not_moving(&answer, &scratch, error);
    if (ok)
        *response = (HttpResponse){answer.status, copy_headers(&answer.headers, arena),
                                   arena_copy(arena, answer.body)};
    arena_free(&scratch);
    return ok;
}

static bool serve_client(const Relay *relay, const ApiRoute *route, const HttpRequest *request,
                         Arena *arena, HttpResponse *response, Error *error) {
    const Clock *clock = engine_options(relay->engine)->clock;
    int64_t deadline_us = clock_steady_us(clock) + PATIENCE_US;
    useconds_t pause_us = PAUSE_US_MIN;
    size_t hops = 0;
    for (uint64_t node = 0; !attempt(relay, node, request, arena, response, error);) {
        if (!error_is_moving(error) && access_writes(route->access))
            return false;
        if (clock_steady_us(clock) >= deadline_us || engine_is_interrupted(relay->engine))
            return error_status(error, STATUS_UNAVAILABLE, "%s", error->message);
        node = error->elsewhere == cluster_self(relay->engine) ? 0 : error->elsewhere;
        if (error->elsewhere && ++hops <= HOPS_MAX)
            continue;
        usleep(pause_us);
        pause_us = MIN_OF(2 * pause_us, PAUSE_US_MAX);
        node = hops = 0;
    }
    return true;
}

static bool answer_question(const Relay *relay, const HttpRequest *request, Arena *arena,
                            HttpResponse *response, Error *error) {
    Json question, answer;
    if (!json_parse(arena, request->body, &question, error) ||
        !cluster_answer(relay->engine, question, arena, &answer, error))
        return false;
    *response = (HttpResponse){STATUS_OK, .body = json_to_text(arena, answer)};
    return true;
}

static bool serve_peer(const Relay *relay, const HttpRequest *request, Arena *arena,
                       HttpResponse *response, Error *error) {
    if (!cluster_catch_up(relay->engine, header_count(&request->headers, CATALOG_HEADER), error))
        return error_moving(error, 0);
    if (slice_is(request->path, PEER_PATH))
        return answer_question(relay, request, arena, response, error);
    HttpRequest original = *request;
    original.secure = request_flag(request, CLIENT_TLS_HEADER);
    original.headers = (HttpHeaders){0};
    /* The first header of a name is the one that counts. */
    http_add_header(arena, &original.headers, "host",
                    http_header(&request->headers, CLIENT_HOST_HEADER));
    LIST_EACH (header, &request->headers)
        LIST_PUSH(arena, &original.headers, *header);
    return serve_here(relay, &original, arena, response, error);
}

static void handle(void *context, const HttpRequest *request, Arena *arena,
                   HttpResponse *response) {
    const Relay *relay = context;
    const ApiRoute *route = route_of(relay, request);
    Error error;
    if (is_from_peer(relay, request)) {
        if (!serve_peer(relay, request, arena, response, &error))
            refuse(context, &error, arena, response);
        http_add_header(arena, &response->headers, CATALOG_HEADER,
                        arena_printf(arena, "%" PRIu64, catalog_version(relay->engine)));
    } else if (http_header(&request->headers, SECRET_HEADER).data) {
        error_fill(&error, STATUS_UNAUTHORIZED, SUBSTATUS_NONE,
                   "The header " SECRET_HEADER " is for this cluster's own nodes.");
        refuse(context, &error, arena, response);
    } else if (!needs_lease(route)) {
        relay->local.handle(relay->local.context, request, arena, response);
    } else if (!serve_client(relay, route, request, arena, response, &error)) {
        refuse(context, &error, arena, response);
    }
}

HttpHandler relay_handler(Relay *relay) {
    return (HttpHandler){relay, choose_lane, handle, refuse};
}
