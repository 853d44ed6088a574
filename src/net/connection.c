#include "net/connection.h"

#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"
#include "net/exchange.h"

enum {
    READ_SIZE = 64 * KB,
    RECORD_SIZE = 16 * KB,
    SCRATCH_SIZE_KEPT = 256 * KB,
    SLOWEST_BYTES_PER_MS = 16,
    LINGER_MS = 2000,    /* Of silence, from a client that has had its last response. */
    IMPATIENT_MS = 2000, /* For a transfer, when memory or connections are short. */
    STOP_GRACE_MS = 5000,
};

typedef struct {
    uv_write_t request;
    size_t size;
    char bytes[];
} PendingWrite;

static uv_stream_t *stream_of(Connection *connection) {
    return (uv_stream_t *)&connection->socket;
}

static uint64_t now_ms(const Connection *connection) {
    return uv_now(&connection->loop->events);
}

bool responses_are_piling_up(const Service *service) {
    return service->response_bytes > service->limits.buffered_bytes_max / 2;
}

bool connection_is_ready(const Connection *connection) {
    return !connection->working_bytes && !connection->unsent_bytes && !connection->finished;
}

static void release(Connection *connection) {
    exchange_discard(connection);
    loop_remove_connection(connection->loop, connection);
    tls_session_free(connection->tls);
    free(connection);
}

static void on_closed(uv_handle_t *handle) {
    Connection *connection = handle->data;
    connection->released = true;
    connection_settle(connection);
}

static void hang_up(Connection *connection) {
    if (connection->awaited == AWAIT_RELEASE)
        return;
    connection->awaited = AWAIT_RELEASE;
    connection->finished = true;
    uv_close((uv_handle_t *)&connection->socket, on_closed);
}

static void on_written(uv_write_t *request, int status) {
    PendingWrite *pending = OWNER_OF(request, PendingWrite, request);
    Connection *connection = request->handle->data;
    connection->unsent_bytes -= pending->size;
    connection->loop->service->response_bytes -= pending->size;
    free(pending);
    if (status < 0)
        hang_up(connection);
    exchange_resume(connection);
    connection_settle(connection);
}

static void write_later(Connection *connection, Slice first, Slice second) {
    size_t size = first.size + second.size;
    PendingWrite *pending = memory_resize(NULL, sizeof *pending + size);
    pending->size = size;
    memcpy(pending->bytes, first.data, first.size);
    if (second.size)
        memcpy(pending->bytes + first.size, second.data, second.size);
    uv_buf_t whole = {.base = pending->bytes, .len = size};
    if (uv_write(&pending->request, stream_of(connection), &whole, 1, on_written)) {
        free(pending);
        hang_up(connection);
        return;
    }
    connection->unsent_bytes += size;
    connection->loop->service->response_bytes += size;
}

static void write_wire(Connection *connection, Slice first, Slice second) {
    if (connection->awaited == AWAIT_RELEASE || !first.size)
        return;
    uv_buf_t parts[] = {{.base = (char *)first.data, .len = first.size},
                        {.base = (char *)second.data, .len = second.size}};
    int result = uv_try_write(stream_of(connection), parts, second.size ? 2 : 1);
    size_t sent = (size_t)MAX_OF(result, 0);
    if (result < 0 && result != UV_EAGAIN)
        hang_up(connection);
    else if (sent < first.size + second.size)
        write_later(connection, slice_skip(first, sent),
                    slice_skip(second, sent - MIN_OF(sent, first.size)));
}

static void write_encrypted(Connection *connection) {
    Buffer *encrypted = &connection->loop->encrypted;
    write_wire(connection, buffer_slice(encrypted), (Slice){0});
    encrypted->size = 0;
    if (encrypted->capacity > SCRATCH_SIZE_KEPT)
        buffer_free(encrypted);
}

void connection_send(Connection *connection, Buffer *head, Slice body) {
    connection->since_ms = now_ms(connection);
    if (connection->awaited == AWAIT_FIRST_REQUEST)
        connection->awaited = AWAIT_NEXT_REQUEST;
    if (!connection->tls) {
        write_wire(connection, buffer_slice(head), body);
        return;
    }
    /* The head shares a record with the body's start. */
    buffer_add(head, slice_head(body, RECORD_SIZE));
    Buffer *encrypted = &connection->loop->encrypted;
    Error error;
    if (!tls_encrypt(connection->tls, buffer_slice(head), encrypted, &error) ||
        !tls_encrypt(connection->tls, slice_skip(body, RECORD_SIZE), encrypted, &error))
        hang_up(connection);
    write_encrypted(connection);
}

static void decrypt(Connection *connection, Slice received) {
    Loop *loop = connection->loop;
    Error error;
    loop->decrypted.size = 0;
    bool ok = tls_decrypt(connection->tls, received, &loop->decrypted, &loop->encrypted, &error);
    write_encrypted(connection);
    if (!ok) {
        log_write(LOG_DEBUG, "%s", error.message);
        hang_up(connection);
        return;
    }
    exchange_receive(connection, loop->decrypted.data, loop->decrypted.size);
    connection->ended = tls_peer_has_closed(connection->tls);
}

static void receive(Connection *connection, char *bytes, size_t size) {
    if (!connection->heard_ms && bytes[0] == TLS_HANDSHAKE_BYTE) {
        TlsContext *context = certificate_tls(connection->loop->service->certificate);
        if (context)
            connection->tls = tls_session_start(context, NULL);
    }
    connection->heard_ms = now_ms(connection);
    if (connection->finished)
        return;
    if (connection->tls)
        decrypt(connection, slice_make(bytes, size));
    else
        exchange_receive(connection, bytes, size);
}

static void lend_scratch(uv_handle_t *handle, size_t suggested, uv_buf_t *room) {
    (void)suggested;
    Loop *loop = handle->loop->data;
    *room = (uv_buf_t){.base = buffer_reserve(&loop->received, READ_SIZE), .len = READ_SIZE};
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *room) {
    Connection *connection = stream->data;
    if (size > 0)
        receive(connection, room->base, (size_t)size);
    else if (size == UV_EOF)
        connection->ended = true;
    else if (size < 0)
        hang_up(connection);
    connection_settle(connection);
}

static void set_reading(Connection *connection, bool reading) {
    if (reading == connection->reading)
        return;
    connection->reading = reading;
    if (reading ? uv_read_start(stream_of(connection), lend_scratch, on_read)
                : uv_read_stop(stream_of(connection)))
        hang_up(connection);
}

static void say_goodbye(Connection *connection) {
    if (connection->tls && tls_is_established(connection->tls)) {
        tls_say_goodbye(connection->tls, &connection->loop->encrypted);
        write_encrypted(connection);
    }
}

/* Closing a socket that has unread bytes resets it, and the client would lose the response while
 * it is still sending. So only our half is closed, and what arrives is read and dropped. */
static void linger(Connection *connection) {
    say_goodbye(connection);
    if (connection->awaited != AWAIT_RELEASE)
        shutdown(connection->descriptor, SHUT_WR);
}

static Awaited next_wait(const Connection *connection) {
    if (connection->working_bytes)
        return AWAIT_WORKER;
    if (connection->unsent_bytes && connection->awaited != AWAIT_HANGUP)
        return AWAIT_READER;
    if (connection->finished || connection->ended)
        return AWAIT_HANGUP;
    if (connection->exchange)
        return AWAIT_REST_OF_REQUEST;
    return connection->awaited == AWAIT_FIRST_REQUEST ? AWAIT_FIRST_REQUEST : AWAIT_NEXT_REQUEST;
}

void connection_settle(Connection *connection) {
    if (connection->ended && connection->exchange && connection_is_ready(connection)) {
        Error error;
        error_fill(&error, STATUS_BAD_REQUEST, SUBSTATUS_NONE,
                   "The connection was closed in the middle of a request.");
        exchange_abandon(connection, &error);
    }
    if (connection->awaited == AWAIT_RELEASE) {
        if (connection->released && !connection->working_bytes)
            release(connection);
        return;
    }
    Awaited awaited = next_wait(connection);
    if (awaited != connection->awaited) {
        connection->awaited = awaited;
        connection->since_ms = now_ms(connection);
        if (awaited == AWAIT_HANGUP)
            linger(connection);
    }
    if (awaited == AWAIT_HANGUP && connection->ended)
        hang_up(connection);
    /* Reading stays on while a worker has the request, which saves two system calls. It stops only
     * if the client sends ahead, or does not take what it is sent. */
    bool backed_up = awaited == AWAIT_READER || (awaited == AWAIT_WORKER && connection->input.size);
    if (connection->awaited != AWAIT_RELEASE)
        set_reading(connection, !connection->ended && (connection->finished || !backed_up));
}

static uint64_t transfer_deadline_ms(const Connection *connection, size_t size) {
    const Loop *loop = connection->loop;
    uint64_t allowed_ms = loop->service->limits.transfer_timeout_ms + size / SLOWEST_BYTES_PER_MS;
    if (connection->surplus || (connection->unsent_bytes && responses_are_piling_up(loop->service)))
        allowed_ms = MIN_OF(allowed_ms, IMPATIENT_MS);
    if (!loop->stopping)
        return connection->since_ms + allowed_ms;
    return MIN_OF(connection->since_ms + allowed_ms,
                  MAX_OF(connection->since_ms, loop->stopping_since_ms) + STOP_GRACE_MS);
}

static uint64_t deadline_ms(const Connection *connection) {
    const Loop *loop = connection->loop;
    switch (connection->awaited) {
    case AWAIT_FIRST_REQUEST:
        return loop->stopping ? 0 : transfer_deadline_ms(connection, 0);
    case AWAIT_NEXT_REQUEST:
        return loop->stopping ? 0 : connection->since_ms + loop->service->limits.idle_timeout_ms;
    case AWAIT_REST_OF_REQUEST:
        return transfer_deadline_ms(connection, connection->input.size);
    case AWAIT_READER:
        return transfer_deadline_ms(connection, connection->unsent_bytes);
    case AWAIT_HANGUP:
        return MIN_OF(transfer_deadline_ms(connection, 0),
                      MAX_OF(connection->since_ms, connection->heard_ms) + LINGER_MS);
    default:
        return UINT64_MAX;
    }
}

void connection_check_deadline(Connection *connection) {
    if (now_ms(connection) < deadline_ms(connection))
        return;
    if (connection->awaited == AWAIT_REST_OF_REQUEST) {
        Error error;
        error_fill(&error, STATUS_TIMEOUT, SUBSTATUS_NONE,
                   "The request was sent too slowly: %zu bytes arrived in %.1f s.",
                   connection->input.size,
                   (double)(now_ms(connection) - connection->since_ms) / 1e3);
        exchange_abandon(connection, &error);
        connection_settle(connection);
        return;
    }
    if (connection->awaited == AWAIT_NEXT_REQUEST)
        say_goodbye(connection);
    hang_up(connection);
}

static void arrive(Job *job) {
    Connection *connection = OWNER_OF(job, Connection, arrival);
    loop_add_connection(connection->loop, connection);
    uv_tcp_init(&connection->loop->events, &connection->socket);
    connection->socket.data = connection;
    connection->since_ms = now_ms(connection);
    if (uv_tcp_open(&connection->socket, connection->descriptor)) {
        close(connection->descriptor);
        hang_up(connection);
    }
    connection_settle(connection);
}

void connection_adopt(Loop *loop, int descriptor, bool surplus) {
    Connection *connection = NEW(Connection);
    connection->loop = loop;
    connection->descriptor = descriptor;
    connection->surplus = surplus;
    connection->arrival.run = arrive;
    loop->connection_count++;
    loop_post(loop, &connection->arrival);
}
