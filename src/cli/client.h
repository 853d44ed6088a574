/* cli/client.h: a signed client of the NoSQL API, on one connection. One thread at a time; a thread
 * of its own opens another from the same options. */
#pragma once
#include "api/nosql/signature.h"
#include "cli/command.h"
#include "net/http.h"
#include "partition/key.h"
#include "json/json.h"

/* Zeroed, it means the local server with the well-known key. */
typedef struct {
    const char *endpoint, *account_key, *connection_string;
    const char *ca_file;
    bool insecure;
    const char *database, *container;
} ClientOptions;

/* Rows for a command's table of options: which server, or that and which container. */
#define SERVER_OPTIONS(options)                                                                    \
    OPTION_TEXT("endpoint", "URL", &(options)->endpoint,                                           \
                "The server (default: http://127.0.0.1:8081)", .from_environment = true),          \
        OPTION_TEXT("account-key", "SECRET", &(options)->account_key,                              \
                    "Its key (default: the well-known one)", .from_environment = true),            \
        OPTION_TEXT("connection-string", "TEXT", &(options)->connection_string,                    \
                    "In place of the endpoint and the key", .from_environment = true),             \
        OPTION_TEXT("ca-file", "FILE", &(options)->ca_file, "A certificate to trust, as PEM",      \
                    .from_environment = true),                                                     \
        OPTION_FLAG("insecure", &(options)->insecure, "Accept any certificate")
#define CONTAINER_OPTIONS(options)                                                                 \
    OPTION_TEXT("db", "NAME", &(options)->database, "The database"),                               \
        OPTION_TEXT("container", "NAME", &(options)->container, "The container"),                  \
        SERVER_OPTIONS(options)

typedef struct Client Client;

/* Connects on first use. NULL on failure. */
MUST_USE Client *client_open(const ClientOptions *options, Error *error);
/* The same, but insists on --db and --container, and gives "/dbs/D/colls/C", percent-encoded. */
MUST_USE Client *client_open_container(CommandLine *line, const ClientOptions *options, Slice *path,
                                       Error *error);
/* Accepts NULL. */
void client_close(Client *client);

/* `parent`, then "/<feed>/<name>" with the name percent-encoded. The root's path is empty. */
Slice client_path(Arena *arena, Slice parent, const char *feed, Slice name);

typedef struct {
    const char *method; /* NULL is GET. */
    Slice path;         /* Percent-encoded. */
    Slice query;        /* Without its question mark. */
    HttpHeaders headers;
    Json body;     /* Undefined sends `text`, or else nothing. */
    Slice text;    /* A body that is already text. */
    bool raw;      /* Leaves a successful reply's body unparsed. */
    bool no_retry; /* Reports a 429 rather than wait. */
} ClientRequest;

typedef struct {
    int status; /* 0 if the server did not answer. */
    HttpHeaders headers;
    Slice text;
    Json body;          /* Undefined if there is none. */
    double charge;      /* In RU. */
    Slice continuation; /* Absent on the last page. */
} ClientReply;

/* Signs and sends it, and waits out 429s. The content type is JSON unless the headers name one.
 * A status of 400 or more is a failure with that status, the substatus and the server's message.
 * The reply lives in `arena`, and is filled on failure too. */
MUST_USE bool client_send(Client *client, const ClientRequest *request, Arena *arena,
                          ClientReply *reply, Error *error);

/* The short form, for a request that needs no headers. `result` may be NULL. */
MUST_USE bool client_call(Client *client, const char *method, Slice path, Json body, Arena *arena,
                          Json *result, Error *error);

/* The page is gone once this returns. */
typedef bool (*PageVisitor)(void *context, const ClientReply *page, Error *error);

/* Sends a feed read or a query again and again, following continuations, until its last page. */
MUST_USE bool client_each_page(Client *client, const ClientRequest *request, PageVisitor visit,
                               void *context, Error *error);

typedef struct {
    Slice id;
    EpkRange span;
} ClientRange;

typedef LIST(ClientRange) ClientRanges;

/* The container's live ranges, in the order of the hash space. */
MUST_USE bool client_ranges(Client *client, Slice container, Arena *arena, ClientRanges *ranges,
                            Error *error);

/* The item is gone once this returns. */
typedef bool (*ClientItemVisitor)(void *context, Json item, Error *error);

/* Every item of a container, without system properties, through splits and merges. */
MUST_USE bool client_each_item(Client *client, Slice container, ClientItemVisitor visit,
                               void *context, Error *error);

/* The item without the properties that the server adds. */
Json client_plain_item(Arena *arena, Json item);

/* How long this client has waited on 429s. */
int64_t client_throttled_us(const Client *client);
