/* engine/catalog.h: the tree of resources.
 *
 *   root > group
 *        > account > database > container > procedure, trigger, function
 *                             > user > permission
 *
 * Reads come from memory and never wait for a sync. Changes are made one at a time, and are durable
 * when they return. A missing resource is a 404; one whose parent is missing, a 404/1003. */
#pragma once
#include "engine/engine.h"
#include "engine/rid.h"
#include "engine/throughput.h"
#include "json/json.h"

enum { LINK_DEPTH_MAX = 4 };

/* The way from the root to a resource. A zeroed link is the root. */
typedef struct {
    struct {
        ResourceKind kind;
        Slice name;
    } steps[LINK_DEPTH_MAX];
    size_t depth;
    bool by_rid; /* Below the account, the names are _rid texts. */
} Link;

Link link_child(Link parent, ResourceKind kind, Slice name);
Link link_parent(Link link);
static inline Link link_account(Slice name) {
    return link_child((Link){0}, RESOURCE_ACCOUNT, name);
}

/* A copy, in the caller's arena. */
typedef struct {
    Link link;  /* By name. */
    Json body;  /* With the system properties. */
    Json notes; /* An object that is stored with it but never shown to clients. */
} Resource;

typedef LIST(Resource) ResourceList;

typedef struct {
    Json body;
    Slice if_match;
    Throughput throughput; /* Of a new database or container. */
    Json offer_extras;     /* With it: the autoscale settings beyond the maximum, if any. */
    Json notes;            /* Of a new resource, if any. */
} ResourceWrite;

MUST_USE bool catalog_read(Engine *engine, const Link *link, Arena *arena, Resource *resource,
                           Error *error);
/* In the order of their creation. */
MUST_USE bool catalog_list(Engine *engine, const Link *parent, ResourceKind kind, Arena *arena,
                           ResourceList *children, Error *error);

MUST_USE bool catalog_create(Engine *engine, const Link *parent, ResourceKind kind,
                             const ResourceWrite *write, Arena *arena, Resource *created,
                             Error *error);
MUST_USE bool catalog_replace(Engine *engine, const Link *link, const ResourceWrite *write,
                              Arena *arena, Resource *replaced, Error *error);
/* With everything below it. */
MUST_USE bool catalog_delete(Engine *engine, const Link *link, Slice if_match, Error *error);

/* Sets one property of the resource's notes; undefined removes it. Its etag stays. */
MUST_USE bool catalog_note(Engine *engine, const Link *link, const char *name, Json value,
                           Error *error);

/* The same, unless the property is set already. */
MUST_USE bool catalog_note_once(Engine *engine, const Link *link, const char *name, Json value,
                                Error *error);

/* Rises with every change to the catalog, so that what is derived from it can be cached. */
uint64_t catalog_version(Engine *engine);
