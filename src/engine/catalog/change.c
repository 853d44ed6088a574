/* The catalog's rows: 'c' and a serial for each resource, and 'n' for the last serial given out. */
#include "engine/catalog/change.h"

#include "base/bytes.h"
#include "base/memory.h"
#include "engine/catalog/provision.h"
#include "engine/container/life.h"

#define NODE_ROWS SLICE("c")
#define SERIAL_ROW SLICE("n")

/* Leaves room to count on within the 31 bits that a container's _rid has. */
enum { FIRST_SERIAL_MAX = 1 << 30 };

CatalogChange change_begin(Engine *engine, Arena *arena) {
    pthread_mutex_lock(&engine->tree.changing);
    return (CatalogChange){engine, &engine->tree, arena};
}

void change_end(CatalogChange *change) {
    pthread_mutex_unlock(&change->tree->changing);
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

static void size_pools(Engine *engine, Node *database) {
    Provision provision = provision_decode(database->record.provision);
    if (provision.pool_count > database->pool_count)
        database->pools = memory_resize(database->pools, provision.pool_count * sizeof(Meter *));
    while (database->pool_count < provision.pool_count)
        database->pools[database->pool_count++] = meter_open(engine->options.clock);
}

/* A container depends on its database's throughput and on its account's settings. */
static bool refresh(CatalogChange *change, Node *node, Error *error) {
    if (node->kind == RESOURCE_CONTAINER)
        return life_refresh(change->engine, node, change->adopted, change->adopted_count, error);
    if (node->kind == RESOURCE_DATABASE)
        size_pools(change->engine, node);
    NODE_EACH_CHILD (child, node)
        if (child->kind <= RESOURCE_CONTAINER && !refresh(change, child, error))
            return false;
    return true;
}

static void discard(Tree *tree, Node *node, bool erase) {
    while (node->children)
        discard(tree, node->children, erase);
    life_end(node->life, erase);
    for (size_t i = 0; i < node->pool_count; i++)
        meter_release(node->pools[i]);
    free(node->pools);
    tree_remove(tree, node);
}

static void apply(CatalogChange *change) {
    Tree *tree = change->tree;
    pthread_rwlock_wrlock(&tree->reading);
    LIST_EACH (edit, &change->edits) {
        if (!edit->row.data) {
            discard(tree, edit->node, true);
            continue;
        }
        if (!edit->node)
            edit->node = tree_add(tree, edit->parent, edit->kind, edit->serial);
        tree_set_row(tree, edit->node, edit->row);
        Error error;
        bool parsed = refresh(change, edit->node, &error);
        assert(parsed); /* The definition was checked before it was committed. */
    }
    tree->version++;
    pthread_rwlock_unlock(&tree->reading);
}

bool change_commit(CatalogChange *change, Error *error) {
    StoreBatch batch = {change->arena}, undo = {change->arena};
    LIST_EACH (edit, &change->edits) {
        stage_row(&batch, edit->serial, edit->row);
        stage_row(&undo, edit->serial, edit->node ? buffer_slice(&edit->node->row) : (Slice){0});
    }
    store_put(&batch, SERIAL_ROW, numbered(change->arena, SLICE(""), change->tree->last_serial));
    if (!store_commit_or_undo(change->engine->options.store, &batch, &undo, error))
        return false;
    apply(change);
    return true;
}

/* Serials rise, so a parent is always read before its children. */
static bool load_row(Tree *tree, Slice key, Slice row, Error *error) {
    uint64_t serial = take_u64(&(ByteReader){slice_skip(key, NODE_ROWS.size)});
    Json stored = json_undefined();
    bool whole = json_decode(row, &stored) &&
                 json_is_integer(json_field(stored, "kind"), RESOURCE_GROUP, RESOURCE_FUNCTION);
    uint64_t above = (uint64_t)json_number_or(json_field(stored, "parent"), 0);
    Node *parent = above ? tree_numbered(tree, above) : &tree->root;
    if (!whole || !parent)
        return error_internal(error, "The catalog's entry %llu is damaged.",
                              (unsigned long long)serial);
    ResourceKind kind = (ResourceKind)json_field(stored, "kind").number;
    tree_set_row(tree, tree_add(tree, parent, kind, serial), row);
    return true;
}

static bool load_rows(CatalogChange *change, Error *error) {
    const EngineOptions *options = &change->engine->options;
    Slice last;
    if (!store_get(options->store, NULL, SERIAL_ROW, change->arena, &last, error))
        return false;
    /* Clients cache by _rid, so a fresh store avoids those that an earlier one gave out. */
    change->tree->last_serial =
        last.data ? take_u64(&(ByteReader){last})
                  : (uint64_t)(clock_unix_us(options->clock) / US_PER_MS) % FIRST_SERIAL_MAX;
    StoreScan *scan = store_scan_open(options->store, NULL, store_span_of(change->arena, NODE_ROWS),
                                      STORE_FORWARD);
    bool ok = true;
    for (Slice key, row; ok && store_scan_next(scan, &key, &row);)
        ok = load_row(change->tree, key, row, error);
    return store_scan_close(scan, ok ? error : NULL) && ok;
}

bool catalog_load(Engine *engine, Error *error) {
    Arena arena = {0};
    CatalogChange change = change_begin(engine, &arena);
    bool ok = load_rows(&change, error) && refresh(&change, &engine->tree.root, error);
    change_end(&change);
    arena_free(&arena);
    return ok;
}

void catalog_unload(Engine *engine) {
    while (engine->tree.root.children)
        discard(&engine->tree, engine->tree.root.children, false);
}
