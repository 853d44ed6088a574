/* engine/cluster.h: an engine as one node of several. docs/cluster.md explains the protocol.
 *
 * A call for a partition that another node serves fails with a 410/1008 before it has changed
 * anything, and Error.elsewhere names that node. It is the caller's to pass the request on. */
#pragma once
#include "engine/engine.h"
#include "store/postgres/replica_set.h"
#include "json/json.h"

/* A node, as it describes itself in the roster. */
typedef struct {
    uint64_t id;
    Slice url;        /* Where other nodes reach it. */
    Slice public_url; /* Where clients do; empty if that is the same. */
    Slice region;
    Slice certificate; /* As PEM. It proves the node to its callers, and `secret` them to it. */
    Slice secret;
    Json sets;   /* The numbers of the replica sets that it was given. */
    bool lively; /* It has been heard from lately. */
} Member;

typedef LIST(Member) MemberList;

/* Carries a question to another node's cluster_answer, once that node's catalog is as new as the
 * asker's. */
typedef struct {
    void *context;
    bool (*ask)(void *context, Engine *engine, const Member *member, Json question, Arena *arena,
                Json *answer, Error *error);
} Messenger;

/* Everything here is borrowed for the engine's life. */
struct ClusterOptions {
    ReplicaSet *const *sets; /* The first holds the catalog. */
    size_t set_count;
    const char *url, *public_url, *region, *certificate;
    Messenger messenger;
};

/* Enters the roster. From then on other nodes expect answers, so the port must be served. */
MUST_USE bool cluster_join(Engine *engine, Error *error);

/* Must succeed at the start of every request: it proves that the catalog is current, and that no
 * other node has taken this one's partitions. It never waits. */
MUST_USE bool cluster_check_lease(Engine *engine, Error *error);
/* Reads the catalog again, unless it has reached `version`. */
MUST_USE bool cluster_catch_up(Engine *engine, uint64_t version, Error *error);
#define CATALOG_LATEST UINT64_MAX

/* 0 while it is out of the roster. */
uint64_t cluster_self(Engine *engine);
/* By id. */
MemberList cluster_members(Engine *engine, Arena *arena);
/* False if there is no such member, as far as this node has heard. */
MUST_USE bool cluster_member(Engine *engine, uint64_t id, Arena *arena, Member *member);
bool cluster_knows_secret(Engine *engine, Slice secret);

/* That of the first node ever started. */
Slice cluster_write_region(Engine *engine);
bool cluster_is_read_region(Engine *engine);

MUST_USE bool cluster_answer(Engine *engine, Json question, Arena *arena, Json *answer,
                             Error *error);

/* {"writeRegion", "nodes", "sets"}, as docs/cluster.md describes it. */
Json cluster_report(Engine *engine, Arena *arena);
/* A draining set gets no new partitions, and the mover carries away those that it has. */
MUST_USE bool cluster_set_draining(Engine *engine, int64_t set, bool draining, Error *error);
