/* api/cluster/peers.h: connections to the other nodes.
 *
 * They run over TLS, and accept only the certificate that the node put in the roster. A request
 * carries that node's secret, which only those who can read the roster know. */
#pragma once
#include "engine/cluster.h"
#include "net/http.h"

#define PEER_PATH "/_peer"
#define SECRET_HEADER "x-orrery-peer"
#define CATALOG_HEADER "x-orrery-catalog"     /* The version that the sender has. */
#define ELSEWHERE_HEADER "x-orrery-elsewhere" /* Error.elsewhere */

typedef struct Peers Peers;

Peers *peers_open(void);
/* Accepts NULL. */
void peers_close(Peers *peers);
Messenger peers_messenger(Peers *peers);

/* Waits for as long as the member is in the roster. If the request was surely not carried out the
 * failure is error_moving, and if it may have been, a 408. */
MUST_USE bool peers_send(Peers *peers, Engine *engine, const Member *member, HttpRequest request,
                         Arena *arena, HttpResponse *response, Error *error);

/* 0 if the header is absent. */
uint64_t header_count(const HttpHeaders *headers, const char *name);
