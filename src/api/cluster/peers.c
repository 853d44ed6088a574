#include "api/cluster/peers.h"

#include <inttypes.h>
#include <pthread.h>
#include <utlist.h>

#include "base/memory.h"
#include "engine/catalog.h"
#include "net/client.h"
#include "json/text.h"

enum {
    SILENCE_MS = 1000, /* Between looks at whether an answer can still come. */
    IDLE_US_MAX = 20 * US_PER_S,
};

typedef struct Line Line;
struct Line {
    Engine *engine;
    uint64_t member;
    HttpClient *client;
    int64_t idle_since_us;
    Line *prev, *next;
};

struct Peers {
    pthread_mutex_t lock;
    Line *idle; /* The latest to be used first. */
};

Peers *peers_open(void) {
    Peers *peers = NEW(Peers);
    pthread_mutex_init(&peers->lock, NULL);
    return peers;
}

static void close_lines(Line *lines) {
    for (Line *next; lines; lines = next) {
        next = lines->next;
        http_client_close(lines->client);
        free(lines);
    }
}

void peers_close(Peers *peers) {
    if (!peers)
        return;
    close_lines(peers->idle);
    pthread_mutex_destroy(&peers->lock);
    free(peers);
}

static bool answer_may_come(void *context) {
    const Line *line = context;
    Arena arena = {0};
    Member member;
    Error no_lease;
    bool may = cluster_check_lease(line->engine, &no_lease) &&
               cluster_member(line->engine, line->member, &arena, &member);
    arena_free(&arena);
    return may;
}

static Line *open_line(Engine *engine, const Member *member, Error *error) {
    HttpClient *client =
        http_client_open(&(HttpClientOptions){.url = member->url.data,
                                              .pinned_pem = member->certificate.data,
                                              .timeout_ms = SILENCE_MS},
                         error);
    if (!client)
        return NULL;
    Line *line = NEW(Line);
    *line = (Line){engine, member->id, client};
    http_client_set_patience(client, answer_may_come, line);
    return line;
}

static int64_t now_us(Engine *engine) {
    return clock_steady_us(engine_options(engine)->clock);
}

static Line *take_line(Peers *peers, Engine *engine, const Member *member, Error *error) {
    Line *line, *stale = NULL;
    int64_t oldest_us = now_us(engine) - IDLE_US_MAX;
    pthread_mutex_lock(&peers->lock);
    while (peers->idle && peers->idle->prev->idle_since_us < oldest_us) {
        line = peers->idle->prev;
        assert(line != peers->idle || line->prev == line);
        DL_DELETE(peers->idle, line);
        DL_PREPEND(stale, line);
    }
    DL_SEARCH_SCALAR(peers->idle, line, member, member->id);
    if (line)
        DL_DELETE(peers->idle, line);
    pthread_mutex_unlock(&peers->lock);
    close_lines(stale);
    return line ? line : open_line(engine, member, error);
}

static void return_line(Peers *peers, Line *line) {
    line->idle_since_us = now_us(line->engine);
    pthread_mutex_lock(&peers->lock);
    DL_PREPEND(peers->idle, line);
    pthread_mutex_unlock(&peers->lock);
}

static bool report_unreached(const Member *member, Error *error) {
    return error_set(error, STATUS_GONE, SUBSTATUS_RANGE_MOVING,
                     "The node %.*s, which has the physical partition, cannot be reached, so "
                     "nothing was changed. %s",
                     SLICE_ARGS(member->url), error->message);
}

static bool send_on(Line *line, const Member *member, const HttpRequest *request, Arena *arena,
                    HttpResponse *response, Error *error) {
    if (!http_client_connect(line->client, error))
        return report_unreached(member, error);
    if (!http_client_send(line->client, request, arena, response, error))
        return error_status(error, STATUS_TIMEOUT,
                            "The request went to the node %.*s, which did not answer. It may or "
                            "may not have been carried out.",
                            SLICE_ARGS(member->url));
    if (response->status != STATUS_UNAUTHORIZED ||
        http_header(&response->headers, CATALOG_HEADER).data)
        return true;
    error_fill(error, STATUS_UNAUTHORIZED, SUBSTATUS_NONE, "A new node has its address.");
    return report_unreached(member, error);
}

bool peers_send(Peers *peers, Engine *engine, const Member *member, HttpRequest request,
                Arena *arena, HttpResponse *response, Error *error) {
    http_add_header(arena, &request.headers, SECRET_HEADER, member->secret);
    http_add_header(arena, &request.headers, CATALOG_HEADER,
                    arena_printf(arena, "%" PRIu64, catalog_version(engine)));
    Line *line = take_line(peers, engine, member, error);
    if (!line)
        return report_unreached(member, error);
    bool ok = send_on(line, member, &request, arena, response, error);
    return_line(peers, line);
    Error behind; /* The next beat tries again. */
    if (ok && response->status == STATUS_GONE)
        (void)!cluster_catch_up(engine, header_count(&response->headers, CATALOG_HEADER), &behind);
    return ok;
}

uint64_t header_count(const HttpHeaders *headers, const char *name) {
    int64_t count;
    return slice_to_int(http_header(headers, name), &count) && count > 0 ? (uint64_t)count : 0;
}

static bool ask(void *peers, Engine *engine, const Member *member, Json question, Arena *arena,
                Json *answer, Error *error) {
    HttpRequest request = {SLICE("POST"), SLICE(PEER_PATH), .body = json_to_text(arena, question)};
    HttpResponse response = {0};
    if (!peers_send(peers, engine, member, request, arena, &response, error))
        return error_is_moving(error) ? false : error_moving(error, 0);
    if (!json_parse(arena, response.body, answer, error))
        return false;
    if (response.status == STATUS_OK)
        return true;
    error_fill(error, (Status)response.status,
               (Substatus)header_count(&response.headers, "x-ms-substatus"), "%.*s",
               SLICE_ARGS(json_text(json_field(*answer, "message"))));
    error->retry_after_ms = (uint32_t)header_count(&response.headers, "x-ms-retry-after-ms");
    return false;
}

Messenger peers_messenger(Peers *peers) {
    return (Messenger){peers, ask};
}
