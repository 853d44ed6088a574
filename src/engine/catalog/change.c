#include "engine/catalog/change.h"

#include "base/bytes.h"
#include "engine/catalog/rows.h"
#include "engine/cluster/messages.h"
#include "engine/cluster/state.h"

enum { ATTEMPTS_MAX = 100 };

CatalogChange change_begin(Engine *engine, Arena *arena) {
    pthread_mutex_lock(&engine->tree.changing);
    return (CatalogChange){engine, &engine->tree, arena};
}

bool change_again(CatalogChange *change) {
    if (!change->overtaken || ++change->attempts == ATTEMPTS_MAX)
        return false;
    change->overtaken = false;
    change->edits.count = 0;
    return true;
}

void change_end(CatalogChange *change) {
    pthread_mutex_unlock(&change->tree->changing);
    if (change->engine->cluster && change->committed && !change->only_routing)
        message_announce_catalog(change->engine);
}

uint64_t change_next_serial(CatalogChange *change) {
    return ++change->tree->last_serial;
}

void change_add(CatalogChange *change, Node *parent, ResourceKind kind, uint64_t serial,
                const Record *record) {
    Slice row = tree_row(change->arena, kind, parent, record);
    LIST_PUSH(change->arena, &change->edits, (NodeEdit){NULL, parent, kind, serial, row});
}

void change_set(CatalogChange *change, Node *node, const Record *record) {
    change_add(change, node->parent, node->kind, node->serial, record);
    change->edits.items[change->edits.count - 1].node = node;
}

void change_set_layout(CatalogChange *change, Node *container, const Layout *layout) {
    Record record = container->record;
    record.layout = layout_encode(change->arena, layout);
    change_set(change, container, &record);
}

void change_remove(CatalogChange *change, Node *node) {
    NODE_EACH_CHILD (child, node)
        change_remove(change, child);
    LIST_PUSH(change->arena, &change->edits, (NodeEdit){node, .serial = node->serial});
}

static Slice numbered(Arena *arena, Slice prefix, uint64_t number) {
    Buffer bytes = buffer_in(arena);
    buffer_add(&bytes, prefix);
    put_u64(&bytes, number);
    return buffer_slice(&bytes);
}

static void stage_row(StoreBatch *batch, uint64_t serial, Slice row) {
    Slice key = numbered(batch->arena, NODE_ROWS, serial);
    if (row.data)
        store_put(batch, key, row);
    else
        store_delete(batch, key);
}

static void apply(CatalogChange *change) {
    Tree *tree = change->tree;
    pthread_rwlock_wrlock(&tree->reading);
    LIST_EACH (edit, &change->edits) {
        if (!edit->row.data) {
            catalog_discard(tree, edit->node, true);
            continue;
        }
        if (!edit->node)
            edit->node = tree_add(tree, edit->parent, edit->kind, edit->serial);
        Error error;
        bool parsed = catalog_show(change->engine, edit->node, edit->row, change->adopted,
                                   change->adopted_count, &error);
        assert(parsed); /* The definition was checked before it was committed. */
    }
    tree->version++;
    pthread_rwlock_unlock(&tree->reading);
}

static bool commit_to_registry(CatalogChange *change, const StoreBatch *batch, Error *error) {
    Engine *engine = change->engine;
    if (registry_commit(cluster_first_set(engine->cluster), change->tree->version, batch, error))
        return true;
    change->in_doubt = error->status == STATUS_TIMEOUT;
    change->overtaken = error->status == STATUS_RETRY_WITH && catalog_reload(engine, error);
    return false;
}

bool change_commit(CatalogChange *change, Error *error) {
    StoreBatch batch = {change->arena}, undo = {change->arena};
    LIST_EACH (edit, &change->edits) {
        stage_row(&batch, edit->serial, edit->row);
        stage_row(&undo, edit->serial, edit->node ? buffer_slice(&edit->node->row) : (Slice){0});
    }
    store_put(&batch, SERIAL_ROW, numbered(change->arena, SLICE(""), change->tree->last_serial));
    change->committed =
        change->engine->cluster
            ? commit_to_registry(change, &batch, error)
            : store_commit_or_undo(change->engine->options.store, &batch, &undo, error);
    if (change->committed)
        apply(change);
    return change->committed;
}
