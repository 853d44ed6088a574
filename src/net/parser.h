/* net/parser.h: finds one HTTP message in bytes that arrive piecemeal. It copies nothing: it notes
 * where each part lies, as an offset, so the bytes may move between calls. */
#pragma once
#include <llhttp.h>

#include "net/http.h"

/* The start line with every header. Session tokens and continuations can be long. */
#define HTTP_HEAD_SIZE_MAX (256 * KB)
enum { HTTP_HEADER_COUNT_MAX = 256 };

typedef struct {
    size_t start, size;
} HttpSpan;

typedef struct {
    HttpSpan name, value;
} HttpHeaderSpan;

typedef struct {
    llhttp_t state;
    Arena *arena;
    size_t body_size_max;
    bool head_only; /* Set for the answer to a HEAD request, whose body is never sent. */

    size_t parsed; /* Once complete, the size of the message. */
    bool head_complete, complete;
    bool keep_alive, expects_continue; /* Known once the head is complete. */

    HttpSpan target, body;
    HttpHeaderSpan header; /* The one being read. */
    LIST(HttpHeaderSpan) headers;
    char *bytes; /* These two hold only during a call. */
    Error *error;
} HttpParser;

void http_parser_start(HttpParser *parser, llhttp_type_t type, size_t body_size_max, Arena *arena);

/* `bytes` is all that has arrived, from the message's first byte. It may run past the message's
 * end. The chunks of a body are joined in place. */
MUST_USE bool http_parser_feed(HttpParser *parser, char *bytes, size_t size, Error *error);

/* Reports the end of the stream, which may be what ends a response. True if that completed it. */
bool http_parser_finish(HttpParser *parser);

/* The complete message, which borrows `bytes`. */
HttpRequest http_parser_request(const HttpParser *parser, const char *bytes);
HttpResponse http_parser_response(const HttpParser *parser, const char *bytes);
