#include "api/nosql/feed.h"

#include "base/encoding.h"
#include "json/build.h"
#include "json/text.h"

#define CHARGE_LISTING 2.0

bool request_is_query(const HttpRequest *request) {
    Slice type = request_media_type(request);
    return request_flag(request, "x-ms-documentdb-isquery") ||
           slice_is_nocase(type, "application/query+json") ||
           slice_is_nocase(type, "application/sql");
}

bool request_is_plan(const HttpRequest *request) {
    return request_flag(request, "x-ms-cosmos-is-query-plan-request");
}

static bool read_query(Exchange *exchange, QueryRequest *request, Error *error) {
    if (slice_is_nocase(request_media_type(exchange->request), "application/sql")) {
        request->text = exchange->request->body;
        return (request->text.size && utf8_is_valid(request->text)) ||
               error_bad_request(error, "The body must be the query's text, in UTF-8.");
    }
    Json body;
    if (!exchange_body(exchange, &body, error))
        return false;
    request->text = json_text(json_field(body, "query"));
    if (!request->text.size)
        return error_bad_request(error, "The body of a query must be an object with its text under "
                                        "\"query\".");
    Json parameters = json_field(body, "parameters"), filter = json_field(body, "resumeFilter");
    if (json_is_given(parameters))
        request->parameters = parameters;
    if (json_is_given(filter))
        request->resume_filter = filter;
    return true;
}

bool feed_request_read(Exchange *exchange, QueryRequest *request, Error *error) {
    *request = (QueryRequest){0};
    Slice continuation = exchange_header(exchange, "x-ms-continuation");
    if (continuation.size)
        request->continuation = continuation;
    int64_t limit_kb = 0;
    if (!exchange_integer(exchange, "x-ms-max-item-count", -1, INT32_MAX, &request->max_items,
                          error) ||
        !exchange_integer(exchange, "x-ms-documentdb-responsecontinuationtokenlimitinkb", 0,
                          INT32_MAX / KB, &limit_kb, error))
        return false;
    request->continuation_size_max = (size_t)limit_kb * KB;
    return !slice_is(exchange->request->method, "POST") || read_query(exchange, request, error);
}

bool feed_reply(Exchange *exchange, Slice owner_rid, const char *array, Json rows,
                Slice continuation) {
    size_t count = json_count(rows);
    Buffer body = buffer_in(exchange->arena);
    buffer_add_text(&body, "{\"_rid\":");
    json_print(&body, json_string(owner_rid));
    buffer_add_text(&body, ",\"");
    buffer_add_text(&body, array);
    buffer_add_text(&body, "\":");
    json_print(&body, rows);
    buffer_add_text(&body, ",\"_count\":");
    buffer_add_decimal(&body, count);
    buffer_add_byte(&body, '}');

    reply_count(exchange, "x-ms-item-count", count);
    if (continuation.size)
        reply_header(exchange, "x-ms-continuation", continuation);
    return reply_text(exchange, STATUS_OK, "application/json", buffer_slice(&body));
}

bool feed_reply_unchanged(Exchange *exchange) {
    reply_count(exchange, "x-ms-item-count", 0);
    return reply_json(exchange, STATUS_NOT_MODIFIED, json_undefined());
}

bool feed_serve(Exchange *exchange, Slice owner_rid, const char *array, Json resources,
                Error *error) {
    QueryRequest request;
    if (!feed_request_read(exchange, &request, error))
        return false;
    if (!request.text.size)
        request.text = SLICE("SELECT * FROM resource");
    QueryPage page = {0};
    if (!query_rows(resources, &request, engine_options(exchange->engine)->clock, exchange->arena,
                    &page, error))
        return false;
    exchange->call.charge = CHARGE_LISTING;
    return feed_reply(exchange, owner_rid, array, page.rows, page.continuation);
}

Slice feed_etag(Arena *arena, uint64_t position) {
    Buffer etag = buffer_in(arena);
    buffer_add_byte(&etag, '"');
    buffer_add_decimal(&etag, position);
    buffer_add_byte(&etag, '"');
    return buffer_slice(&etag);
}
