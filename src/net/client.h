/* net/client.h: a blocking HTTP and HTTPS client that keeps its connection. One thread at a time.
 */
#pragma once
#include "net/http.h"

typedef struct HttpClient HttpClient;

typedef struct {
    const char *url;        /* http[s]://host[:port][/] */
    const char *ca_file;    /* Trusted beside the system's authorities. May be NULL. */
    bool skip_tls_verify;   /* Accepts any certificate. */
    const char *pinned_pem; /* If not NULL, the one certificate to accept. */
    int timeout_ms;         /* Of silence from the server; 0 waits for ever. */
} HttpClientOptions;

/* Checks the URL; connects on first use. NULL on failure. */
MUST_USE HttpClient *http_client_open(const HttpClientOptions *options, Error *error);

/* Lets a caller tell a request that was never sent from one that got no answer. */
MUST_USE bool http_client_connect(HttpClient *client, Error *error);
/* While it waits for an answer, each timeout is put to `keep_waiting`, unless that is NULL. */
void http_client_set_patience(HttpClient *client, bool (*keep_waiting)(void *context),
                              void *context);

/* Adds Host and Content-Length. Any status is success; the response lives in `arena`. Never sends
 * twice. Fails with STATUS_UNAVAILABLE if the server cannot be reached or hangs up, STATUS_TIMEOUT
 * if it is silent, and STATUS_FORBIDDEN if its certificate is not trusted. */
MUST_USE bool http_client_send(HttpClient *client, const HttpRequest *request, Arena *arena,
                               HttpResponse *response, Error *error);

/* Accepts NULL. */
void http_client_close(HttpClient *client);
