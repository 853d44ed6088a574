#include "net/exchange.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/random.h"
#include "net/parser.h"

enum { SPARES_MAX = 64, UNCOUNTED_BYTES = 16 * KB, RETRY_AFTER_MS = 100 };

struct Exchange {
    Arena arena; /* Kept from one use to the next, so a request seldom allocates. */
    Exchange *next_spare;
    Connection *connection;
    Loop *loop;
    HttpParser parser;
    HttpRequest request;
    HttpResponse response;
    Job job;
    uint64_t queued_ns;
};

static void begin(Connection *connection) {
    Loop *loop = connection->loop;
    Exchange *exchange = loop->spares;
    if (exchange) {
        loop->spares = exchange->next_spare;
        loop->spare_count--;
    } else {
        exchange = NEW(Exchange);
    }
    exchange->connection = connection;
    exchange->loop = loop;
    exchange->request = (HttpRequest){0};
    exchange->response = (HttpResponse){0};
    http_parser_start(&exchange->parser, HTTP_REQUEST, loop->service->limits.body_size_max,
                      &exchange->arena);
    connection->exchange = exchange;
}

static void exchange_free(Exchange *exchange) {
    arena_free(&exchange->arena);
    free(exchange);
}

static void end(Connection *connection) {
    Loop *loop = connection->loop;
    Exchange *exchange = connection->exchange;
    connection->exchange = NULL;
    if (loop->spare_count == SPARES_MAX) {
        exchange_free(exchange);
        return;
    }
    arena_reset(&exchange->arena);
    exchange->next_spare = loop->spares;
    loop->spares = exchange;
    loop->spare_count++;
}

void exchange_free_spares(Loop *loop) {
    for (Exchange *next; loop->spares; loop->spares = next) {
        next = loop->spares->next_spare;
        exchange_free(loop->spares);
    }
}

/* Brings the service's count up to date. False if this connection has grown it past the limit. */
static bool count_bytes(Connection *connection) {
    Service *service = connection->loop->service;
    size_t held = connection->input.size + connection->working_bytes;
    size_t before = connection->counted_bytes, after = held > UNCOUNTED_BYTES ? held : 0;
    if (after == before)
        return true;
    connection->counted_bytes = after;
    size_t total = atomic_fetch_add(&service->request_bytes, after - before) + after - before;
    return after < before || total <= service->limits.buffered_bytes_max / 2;
}

void exchange_discard(Connection *connection) {
    if (connection->exchange)
        end(connection);
    buffer_free(&connection->input);
    count_bytes(connection);
}

static void write_head(Buffer *head, const Exchange *exchange, bool has_body, bool last) {
    const HttpResponse *response = &exchange->response;
    buffer_add(head, SLICE("HTTP/1.1 "));
    buffer_add_decimal(head, (uint64_t)response->status);
    buffer_add_byte(head, ' ');
    buffer_add_text(head, status_name((Status)response->status));
    buffer_add(head, SLICE("\r\n"));
    buffer_add(head, loop_date_line(exchange->loop));
    http_write_headers(head, &response->headers);
    if (last)
        buffer_add(head, SLICE("Connection: close\r\n"));
    else if (exchange->parser.state.http_minor == 0)
        buffer_add(head, SLICE("Connection: keep-alive\r\n"));
    if (has_body) {
        buffer_add(head, SLICE("Content-Length: "));
        buffer_add_decimal(head, response->body.size);
        buffer_add(head, SLICE("\r\n"));
    }
    buffer_add(head, SLICE("\r\n"));
}

static void respond(Connection *connection, bool last) {
    Loop *loop = connection->loop;
    const Exchange *exchange = connection->exchange;
    const HttpResponse *response = &exchange->response;
    last = last || !exchange->parser.keep_alive || loop->stopping;
    bool has_body =
        response->status != STATUS_NO_CONTENT && response->status != STATUS_NOT_MODIFIED;
    bool sends_body = has_body && exchange->parser.state.method != HTTP_HEAD;
    log_write(LOG_DEBUG, "%d %.*s %.*s", response->status, SLICE_ARGS(exchange->request.method),
              SLICE_ARGS(exchange->request.path));

    loop->head.size = 0;
    write_head(&loop->head, exchange, has_body, last);
    connection_send(connection, &loop->head, sends_body ? response->body : (Slice){0});
    connection->finished |= last;
    end(connection);
}

static void word_refusal(Exchange *exchange, const Error *error) {
    const HttpHandler *handler = &exchange->loop->service->handler;
    handler->refuse(handler->context, error, &exchange->arena, &exchange->response);
}

static Error busy(const char *reason) {
    Error error;
    error_fill(&error, STATUS_THROTTLED, SUBSTATUS_SERVER_BUSY,
               "The server is too busy: %s. Nothing was done; try again.", reason);
    /* Spread out, so that the refused do not all come back at once. */
    error.retry_after_ms = RETRY_AFTER_MS + (uint32_t)random_below(random_local(), RETRY_AFTER_MS);
    return error;
}

static void word_busy(Exchange *exchange, const char *reason) {
    Error error = busy(reason);
    word_refusal(exchange, &error);
}

void exchange_abandon(Connection *connection, const Error *error) {
    word_refusal(connection->exchange, error);
    respond(connection, true);
    exchange_discard(connection);
}

static void handle(Exchange *exchange) {
    const Service *service = exchange->loop->service;
    if (responses_are_piling_up(service))
        word_busy(exchange, "too many responses are waiting for their clients");
    else
        service->handler.handle(service->handler.context, &exchange->request, &exchange->arena,
                                &exchange->response);
}

static void return_from_lane(Job *job) {
    Connection *connection = OWNER_OF(job, Exchange, job)->connection;
    connection->working_bytes = 0;
    respond(connection, false);
    exchange_resume(connection);
    connection_settle(connection);
}

static void run_in_lane(Job *job) {
    Exchange *exchange = OWNER_OF(job, Exchange, job);
    uint64_t waited_ms = (uv_hrtime() - exchange->queued_ns) / 1000000;
    if (waited_ms > exchange->loop->service->limits.queue_timeout_ms)
        word_busy(exchange, "the request waited too long for its turn");
    else
        handle(exchange);
    job->run = return_from_lane;
    loop_post(exchange->loop, job);
}

static void read_request(Exchange *exchange, const char *bytes) {
    exchange->request = http_parser_request(&exchange->parser, bytes);
    exchange->request.secure = exchange->connection->tls;
    exchange->request.local_port = exchange->loop->service->port;
}

static bool submit(Exchange *exchange, Lane *lane, const char *bytes) {
    /* The bytes lie in a buffer that the loop goes on using. */
    size_t size = exchange->parser.parsed;
    read_request(exchange, arena_copy(&exchange->arena, slice_make(bytes, size)).data);
    exchange->queued_ns = uv_hrtime();
    exchange->job.run = run_in_lane;
    if (!lane_submit(lane, &exchange->job))
        return false;
    exchange->connection->working_bytes = size;
    return true;
}

static void dispatch(Connection *connection, const char *bytes) {
    const Service *service = connection->loop->service;
    Exchange *exchange = connection->exchange;
    read_request(exchange, bytes);
    HttpLane lane = service->handler.choose_lane(service->handler.context, &exchange->request);
    size_t size = exchange->parser.parsed;
    if (lane == LANE_LOOP)
        handle(exchange);
    else if (size > UNCOUNTED_BYTES && service->request_bytes - connection->counted_bytes + size >
                                           service->limits.buffered_bytes_max / 2)
        word_busy(exchange, "too many large requests are in progress");
    else if (submit(exchange, service->lanes[lane], bytes))
        return;
    else
        word_busy(exchange, "too many requests are waiting");
    respond(connection, false);
}

static void invite_body(Connection *connection) {
    Buffer *head = &connection->loop->head;
    head->size = 0;
    buffer_add(head, SLICE("HTTP/1.1 100 Continue\r\n\r\n"));
    connection_send(connection, head, (Slice){0});
    connection->exchange->parser.expects_continue = false;
}

static bool parse(Connection *connection, char *bytes, size_t size, Error *error) {
    if (connection->surplus) {
        *error = busy("it has too many connections");
        return false;
    }
    return http_parser_feed(&connection->exchange->parser, bytes, size, error);
}

/* Returns how many bytes are done with. */
static size_t serve(Connection *connection, char *bytes, size_t size) {
    size_t done = 0;
    while (done < size && connection_is_ready(connection)) {
        if (!connection->exchange)
            begin(connection);
        const HttpParser *parser = &connection->exchange->parser;
        Error error;
        if (!parse(connection, bytes + done, size - done, &error)) {
            exchange_abandon(connection, &error);
        } else if (parser->complete) {
            size_t start = done;
            done += parser->parsed;
            dispatch(connection, bytes + start);
        } else {
            if (parser->expects_continue)
                invite_body(connection);
            break;
        }
    }
    return connection->finished ? size : done;
}

static void keep(Connection *connection, Slice rest) {
    Buffer kept = {0};
    buffer_add(&kept, rest);
    buffer_free(&connection->input);
    connection->input = kept;
}

static void check_memory(Connection *connection) {
    if (count_bytes(connection) || !connection->exchange || !connection_is_ready(connection))
        return;
    Error error = busy("too many large requests are in progress");
    exchange_abandon(connection, &error);
}

void exchange_resume(Connection *connection) {
    Buffer *input = &connection->input;
    size_t done = serve(connection, input->data, input->size);
    if (done)
        keep(connection, slice_skip(buffer_slice(input), done));
    check_memory(connection);
}

void exchange_receive(Connection *connection, char *bytes, size_t size) {
    if (connection->input.size) {
        buffer_add(&connection->input, slice_make(bytes, size));
        exchange_resume(connection);
        return;
    }
    /* The usual case: a whole request in one read, served where it lies. */
    size_t done = serve(connection, bytes, size);
    buffer_add(&connection->input, slice_make(bytes + done, size - done));
    check_memory(connection);
}
