/* engine/catalog/change.h: one commit to the catalog. Between its beginning and its end the tree
 * may be read, and no one else changes it. */
#pragma once
#include "engine/container/layout.h"
#include "engine/state.h"

typedef struct {
    Node *node; /* NULL until a new one is applied. */
    Node *parent;
    ResourceKind kind;
    uint64_t serial;
    Slice row; /* Absent in a removal. */
} NodeEdit;

typedef struct {
    Engine *engine;
    Tree *tree;
    Arena *arena;
    LIST(NodeEdit) edits;
    /* Ranges that are already open, for the new layouts to use. */
    LiveRange *const *adopted;
    size_t adopted_count;
    /* In a cluster. */
    bool only_routing; /* No client can tell it from the old state, so other nodes are not told. */
    bool overtaken;    /* Another node committed first. The tree now shows that. */
    bool in_doubt;     /* The commit may yet be applied. */
    bool committed;
    size_t attempts;
} CatalogChange;

CatalogChange change_begin(Engine *engine, Arena *arena);
/* True if the change was overtaken, and should be worked out and committed afresh:
 *     do
 *         ok = create(&change, ...);
 *     while (change_again(&change)); */
bool change_again(CatalogChange *change);
/* In a cluster, returns once every node has the change. */
void change_end(CatalogChange *change);

uint64_t change_next_serial(CatalogChange *change);
void change_add(CatalogChange *change, Node *parent, ResourceKind kind, uint64_t serial,
                const Record *record);
void change_set(CatalogChange *change, Node *node, const Record *record);
void change_set_layout(CatalogChange *change, Node *container, const Layout *layout);
/* With everything below it. */
void change_remove(CatalogChange *change, Node *node);

/* Makes the edits durable, then shows them. That frees the old records of the edited nodes. */
MUST_USE bool change_commit(CatalogChange *change, Error *error);
