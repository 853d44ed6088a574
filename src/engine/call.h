/* engine/call.h: what every data operation takes, and what it reports even when it fails. */
#pragma once
#include "base/arena.h"

/* Strongest first. */
typedef enum {
    CONSISTENCY_STRONG,
    CONSISTENCY_BOUNDED_STALENESS,
    CONSISTENCY_SESSION,
    CONSISTENCY_CONSISTENT_PREFIX,
    CONSISTENCY_EVENTUAL,
} Consistency;

/* By the service's names, in any letter case. */
MUST_USE bool consistency_parse(Slice name, Consistency *level);
const char *consistency_name(Consistency level);

typedef struct Loan Loan; /* engine/cluster/remote.h */

typedef struct {
    Arena *arena; /* Holds the results. */
    Consistency consistency;
    Slice session_token; /* As the client sent it, if it did. */
    bool nested;         /* Part of a script or batch that was admitted as a whole: never a 429. */
    /* Results. */
    double charge; /* In RU. */
    bool routed;   /* A range was reached, and the next two describe the last one. */
    uint32_t range_id;
    uint64_t lsn;
    bool from_standby;
    LIST(Loan) loans; /* The ranges that other nodes let it read. */
} Call;

/* The session token to answer a routed call with. */
Slice call_session_token(const Call *call);
