#include "net/client.h"

#include <ctype.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/encoding.h"
#include "base/memory.h"
#include "net/parser.h"
#include "net/tls.h"

enum { READ_SIZE = 64 * KB, BODY_SIZE_MAX = GB, HOST_SIZE_MAX = 255 };

struct HttpClient {
    Arena arena;
    const char *authority, *host, *port;
    int timeout_ms;
    bool (*keep_waiting)(void *context);
    void *waiting_context;
    TlsContext *tls_context; /* NULL for plain HTTP. */
    TlsSession *tls;
    int socket; /* Negative while there is no connection. */
    Buffer message, wire, received;
};

static bool is_made_of(Slice text, const char *punctuation) {
    for (size_t i = 0; i < text.size; i++)
        if (!isalnum((unsigned char)text.data[i]) && !strchr(punctuation, text.data[i]))
            return false;
    return text.size > 0;
}

static bool parse_url(HttpClient *client, const char *url, bool *secure, Error *error) {
    Slice rest = slice_of(url);
    Slice scheme = slice_cut(&rest, ':');
    *secure = slice_is_nocase(scheme, "https");
    bool ok = (*secure || slice_is_nocase(scheme, "http")) && slice_starts_with(rest, SLICE("//"));
    rest = slice_skip(rest, 2);
    Slice authority = slice_cut(&rest, '/');

    Slice port = authority, host;
    if (slice_starts_with(authority, SLICE("["))) {
        host = slice_skip(slice_cut(&port, ']'), 1);
        ok = ok && slice_contains(authority, SLICE("]")) && !slice_cut(&port, ':').size;
    } else {
        host = slice_cut(&port, ':');
    }
    if (!port.size)
        port = *secure ? SLICE("443") : SLICE("80");
    int64_t number;
    if (!ok || rest.size || !is_made_of(host, "-._:%") || host.size > HOST_SIZE_MAX ||
        !slice_to_int(port, &number) || number < 1 || number > UINT16_MAX)
        return error_bad_request(error, "'%s' is not a URL of the form http[s]://host[:port].",
                                 url);

    client->authority = arena_copy(&client->arena, authority).data;
    client->host = arena_copy(&client->arena, host).data;
    client->port = arena_copy(&client->arena, port).data;
    return true;
}

HttpClient *http_client_open(const HttpClientOptions *options, Error *error) {
    HttpClient *client = NEW(HttpClient);
    client->socket = -1;
    client->timeout_ms = options->timeout_ms;
    bool secure;
    bool ok = parse_url(client, options->url, &secure, error);
    if (ok && secure) {
        client->tls_context =
            options->pinned_pem
                ? tls_pinned_context(options->pinned_pem, error)
                : tls_client_context(options->ca_file, !options->skip_tls_verify, error);
        ok = client->tls_context;
    }
    if (ok)
        return client;
    http_client_close(client);
    return NULL;
}

static void disconnect(HttpClient *client) {
    if (client->socket >= 0)
        close(client->socket);
    tls_session_free(client->tls);
    client->socket = -1;
    client->tls = NULL;
    client->wire.size = 0;
}

static bool socket_error(const HttpClient *client, const char *what, int code, Error *error) {
    if (code == EAGAIN || code == EINPROGRESS)
        return error_status(error, STATUS_TIMEOUT, "%s %s: no answer within %g s.", what,
                            client->authority, client->timeout_ms / 1000.0);
    return error_status(error, STATUS_UNAVAILABLE, "%s %s: %s.", what, client->authority,
                        strerror(code));
}

static bool hung_up(const HttpClient *client, Error *error) {
    return error_status(error, STATUS_UNAVAILABLE, "%s closed the connection without an answer.",
                        client->authority);
}

void http_client_set_patience(HttpClient *client, bool (*keep_waiting)(void *context),
                              void *context) {
    client->keep_waiting = keep_waiting;
    client->waiting_context = context;
}

static bool tries_again(const HttpClient *client, int code) {
    return code == EINTR || (code == EAGAIN && client->keep_waiting &&
                             client->keep_waiting(client->waiting_context));
}

static bool flush(HttpClient *client, Buffer *bytes, Error *error) {
    for (Slice rest = buffer_slice(bytes); rest.size;) {
        ssize_t sent = send(client->socket, rest.data, rest.size, MSG_NOSIGNAL);
        int code = errno;
        if (sent < 0 && !tries_again(client, code))
            return socket_error(client, "Cannot send to", code, error);
        rest = slice_skip(rest, (size_t)MAX_OF(sent, 0));
    }
    bytes->size = 0;
    return true;
}

/* Waits for bytes and appends them to `received`, or sets *ended. */
static bool receive(HttpClient *client, bool *ended, Error *error) {
    *ended = client->tls && tls_peer_has_closed(client->tls);
    if (*ended)
        return true;
    char *room = buffer_reserve(client->tls ? &client->message : &client->received, READ_SIZE);
    ssize_t size;
    while ((size = recv(client->socket, room, READ_SIZE, 0)) < 0) {
        int code = errno;
        if (!tries_again(client, code))
            return socket_error(client, "Cannot read from", code, error);
    }
    *ended = size == 0;
    if (client->tls)
        return tls_decrypt(client->tls, slice_make(room, (size_t)size), &client->received,
                           &client->wire, error) &&
               flush(client, &client->wire, error);
    client->received.size += (size_t)size;
    return true;
}

static bool shake_hands(HttpClient *client, Error *error) {
    client->tls = tls_session_start(client->tls_context, client->host);
    if (!tls_decrypt(client->tls, (Slice){0}, &client->received, &client->wire, error) ||
        !flush(client, &client->wire, error))
        return false;
    for (bool ended; !tls_is_established(client->tls);) {
        if (!receive(client, &ended, error))
            return false;
        if (ended)
            return hung_up(client, error);
    }
    return true;
}

/* Returns 0, or an errno. */
static int connect_to(HttpClient *client, const struct addrinfo *address) {
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0), on = 1;
    if (fd < 0)
        return errno;
    struct timeval timeout = {client->timeout_ms / 1000, client->timeout_ms % 1000 * US_PER_MS};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    if (connect(fd, address->ai_addr, address->ai_addrlen) == 0) {
        client->socket = fd;
        return 0;
    }
    int code = errno;
    close(fd);
    return code;
}

bool http_client_connect(HttpClient *client, Error *error) {
    /* An idle connection is readable only once the server has closed it. */
    struct pollfd idle = {.fd = client->socket, .events = POLLIN};
    if (client->socket >= 0 && poll(&idle, 1, 0) == 0)
        return true;
    disconnect(client);

    struct addrinfo wanted = {.ai_socktype = SOCK_STREAM}, *found;
    int code = getaddrinfo(client->host, client->port, &wanted, &found);
    if (code)
        return error_status(error, STATUS_UNAVAILABLE, "Cannot find the host %s: %s.", client->host,
                            gai_strerror(code));
    for (struct addrinfo *address = found; address && client->socket < 0;
         address = address->ai_next)
        code = connect_to(client, address);
    freeaddrinfo(found);
    if (client->socket < 0)
        return socket_error(client, "Cannot connect to", code, error);
    if (!client->tls_context || shake_hands(client, error))
        return true;
    disconnect(client);
    return false;
}

static bool write_request(HttpClient *client, const HttpRequest *request, Error *error) {
    static const char url_punctuation[] = "!$%&'()*+,-./:;=?@[]_~";
    Buffer *out = &client->message;
    buffer_printf(out, "%.*s ", SLICE_ARGS(request->method));
    /* What is already encoded passes unchanged; a stray space or newline cannot end the line. */
    percent_encode(out, request->path.size ? request->path : SLICE("/"), url_punctuation);
    if (request->query.size)
        buffer_add_byte(out, '?');
    percent_encode(out, request->query, url_punctuation);
    buffer_printf(out, " HTTP/1.1\r\nHost: %s\r\n", client->authority);
    if (request->body.size || !slice_is(request->method, "GET"))
        buffer_printf(out, "Content-Length: %zu\r\n", request->body.size);
    http_write_headers(out, &request->headers);
    buffer_add(out, SLICE("\r\n"));
    buffer_add(out, request->body);
    if (!client->tls)
        return flush(client, out, error);
    bool ok = tls_encrypt(client->tls, buffer_slice(out), &client->wire, error);
    out->size = 0;
    return ok && flush(client, &client->wire, error);
}

static bool read_message(HttpClient *client, HttpParser *parser, Error *error) {
    for (Buffer *received = &client->received;;) {
        if (!http_parser_feed(parser, received->data, received->size, error))
            return error_wrap(error, "The answer from %s", client->authority);
        if (parser->complete)
            return true;
        bool ended;
        if (!receive(client, &ended, error))
            return false;
        if (ended)
            return http_parser_finish(parser) || hung_up(client, error);
    }
}

static bool read_response(HttpClient *client, bool head_only, Arena *arena, HttpResponse *response,
                          Error *error) {
    Buffer *received = &client->received;
    HttpParser parser;
    do { /* Passes over interim responses. */
        http_parser_start(&parser, HTTP_RESPONSE, BODY_SIZE_MAX, arena);
        parser.head_only = head_only;
        if (!read_message(client, &parser, error))
            return false;
        Slice message = arena_copy(arena, slice_make(received->data, parser.parsed));
        *response = http_parser_response(&parser, message.data);
        received->size -= message.size;
        memmove(received->data, received->data + message.size, received->size);
    } while (response->status < STATUS_OK);
    if (!parser.keep_alive || received->size)
        disconnect(client);
    return true;
}

bool http_client_send(HttpClient *client, const HttpRequest *request, Arena *arena,
                      HttpResponse *response, Error *error) {
    client->message.size = client->received.size = 0;
    if (http_client_connect(client, error) && write_request(client, request, error) &&
        read_response(client, slice_is(request->method, "HEAD"), arena, response, error))
        return true;
    disconnect(client);
    return false;
}

void http_client_close(HttpClient *client) {
    if (!client)
        return;
    disconnect(client);
    tls_context_free(client->tls_context);
    buffer_free(&client->message);
    buffer_free(&client->wire);
    buffer_free(&client->received);
    arena_free(&client->arena);
    free(client);
}
