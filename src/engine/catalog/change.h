/* engine/catalog/change.h: one commit to the catalog. Between its beginning and its end the tree
 * may be read, and no one else changes it. */
#pragma once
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
} CatalogChange;

CatalogChange change_begin(Engine *engine, Arena *arena);
void change_end(CatalogChange *change);

uint64_t change_next_serial(CatalogChange *change);
void change_add(CatalogChange *change, Node *parent, ResourceKind kind, uint64_t serial,
                const Record *record);
void change_set(CatalogChange *change, Node *node, const Record *record);
/* With everything below it. */
void change_remove(CatalogChange *change, Node *node);

/* Makes the edits durable, then shows them. That frees the old records of the edited nodes. */
MUST_USE bool change_commit(CatalogChange *change, Error *error);

/* Fills the empty tree from the store. */
MUST_USE bool catalog_load(Engine *engine, Error *error);
/* Empties the tree, and leaves the store as it is. */
void catalog_unload(Engine *engine);
