#include "api/api.h"

#include <math.h>

#include "api/access/access.h"
#include "api/cluster/regions.h"
#include "api/cluster/relay.h"
#include "api/pattern.h"
#include "api/record/recorder.h"
#include "api/router.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/random.h"
#include "json/build.h"

struct Api {
    ApiOptions options;
    Arena arena;
    Router router;
    Keyrings *keyrings;
    Recorder *recorder;
    Relay relay;
};

Api *api_open(const ApiOptions *options, Error *error) {
    if (!account_keys_prepare(options->engine, SLICE(DEFAULT_ACCOUNT), error))
        return NULL;
    Api *api = NEW(Api);
    api->options = *options;
    if (!options->region)
        api->options.region = DEFAULT_REGION;
    router_fill(&api->router, &api->arena);
    api->keyrings = keyrings_open(options->engine);
    const Clock *clock = engine_options(options->engine)->clock;
    if (options->record_path &&
        !(api->recorder = recorder_open(options->record_path, clock, error))) {
        api_close(api);
        return NULL;
    }
    return api;
}

void api_close(Api *api) {
    if (!api)
        return;
    recorder_close(api->recorder);
    keyrings_close(api->keyrings);
    arena_free(&api->arena);
    free(api);
}

/* The one place that decides which account a request is for. */
static Slice request_account(const UrlPath *path) {
    return path->account.data ? path->account : SLICE(DEFAULT_ACCOUNT);
}

static void reply_error(Exchange *exchange, const Error *error) {
    Arena *arena = exchange->arena;
    if (error->status == STATUS_INTERNAL)
        log_write(LOG_ERROR, "%s", error->message);
    if (error->substatus)
        reply_count(exchange, "x-ms-substatus", error->substatus);
    if (error->status == STATUS_THROTTLED)
        reply_count(exchange, "x-ms-retry-after-ms", error->retry_after_ms);
    if (error_is_moving(error))
        reply_count(exchange, ELSEWHERE_HEADER, error->elsewhere);
    Json body = JSON_OBJECT_OF(arena, {"code", json_string_of(status_name(error->status))},
                               {"message", json_string_of(error->message)});
    reply_json(exchange, error->status, json_merge(arena, body, exchange->error_details));
}

/* To two decimals, without trailing zeros. */
static Slice charge_text(Arena *arena, double charge) {
    uint64_t hundredths = (uint64_t)llround(charge * 100);
    Buffer text = buffer_in(arena);
    buffer_add_decimal(&text, hundredths / 100);
    if (hundredths % 100) {
        buffer_add_byte(&text, '.');
        buffer_add_byte(&text, '0' + hundredths / 10 % 10);
    }
    if (hundredths % 10)
        buffer_add_byte(&text, '0' + hundredths % 10);
    return buffer_slice(&text);
}

/* The headers that every response has. */
static void reply_accounting(Exchange *exchange, Slice activity_id) {
    if (activity_id.size != UUID_SIZE) {
        char *fresh = arena_alloc(exchange->arena, UUID_SIZE + 1);
        random_uuid(random_local(), fresh);
        activity_id = slice_make(fresh, UUID_SIZE);
    }
    reply_header(exchange, "x-ms-activity-id", activity_id);
    reply_header(exchange, "x-ms-request-charge",
                 charge_text(exchange->arena, exchange->call.charge));
}

/* SDKs keep a session token under the container's name and _rid, so all three go together. */
static void reply_session(Exchange *exchange) {
    const Call *call = &exchange->call;
    reply_header(exchange, "x-ms-session-token", call_session_token(call));
    reply_header(exchange, "x-ms-content-path",
                 arena_copy(exchange->arena, exchange->container->rid_text));
    reply_escaped(exchange, "x-ms-alt-content-path", exchange->container->name_path, "/");
    reply_count(exchange, "x-ms-documentdb-partitionkeyrangeid", call->range_id);
    reply_count(exchange, "lsn", call->lsn);
    if (exchange->options->peers)
        reply_header(exchange, "x-orrery-served-by",
                     slice_of(call->from_standby ? "standby" : "primary"));
}

static bool serve(Api *api, Exchange *exchange, Error *error) {
    const HttpRequest *request = exchange->request;
    const RouterEntry *entry = router_find(&api->router, request, &exchange->path);
    if (!entry)
        return error_bad_request(error, "Orrery has no route for %.*s %.*s.",
                                 SLICE_ARGS(request->method), SLICE_ARGS(request->path));
    if (!url_path_decode(exchange->arena, &exchange->path))
        return error_bad_request(error, "The path is not percent-encoded UTF-8.");
    exchange->account = request_account(&exchange->path);
    if (!slice_is(exchange->account, DEFAULT_ACCOUNT))
        exchange->recorder = NULL; /* A workload names containers, but not accounts. */
    exchange->link = link_account(exchange->account);
    pattern_bind(&entry->pattern, &exchange->path, &exchange->link, &exchange->name);
    return access_check(api->keyrings, entry->route->access, exchange, error) &&
           regions_check_write(exchange, entry->route, error) &&
           entry->route->handle(exchange, error);
}

static void handle(void *context, const HttpRequest *request, Arena *arena,
                   HttpResponse *response) {
    Api *api = context;
    Exchange exchange = {.engine = api->options.engine,
                         .options = &api->options,
                         .recorder = api->recorder,
                         .request = request,
                         .response = response,
                         .arena = arena,
                         .call = {.arena = arena}};
    Error error;
    if (!serve(api, &exchange, &error))
        reply_error(&exchange, &error);
    if (exchange.container && exchange.call.routed)
        reply_session(&exchange);
    reply_accounting(&exchange, exchange_header(&exchange, "x-ms-activity-id"));
    container_close(exchange.container);
}

static HttpLane choose_lane(void *context, const HttpRequest *request) {
    const Api *api = context;
    UrlPath path;
    const RouterEntry *entry = router_find(&api->router, request, &path);
    return entry ? entry->route->lane : LANE_LOOP;
}

static void refuse(void *context, const Error *error, Arena *arena, HttpResponse *response) {
    (void)context;
    Exchange exchange = {.response = response, .arena = arena};
    reply_error(&exchange, error);
    reply_accounting(&exchange, (Slice){0});
}

HttpHandler api_handler(Api *api) {
    HttpHandler local = {api, choose_lane, handle, refuse};
    api->relay = (Relay){api->options.engine, api->options.peers, &api->router, local};
    return api->options.peers ? relay_handler(&api->relay) : local;
}
