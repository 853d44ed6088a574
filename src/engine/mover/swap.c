/* The last step of a change of key: holding a container's writes, and giving its name to another.
 */
#include "engine/catalog/stamp.h"
#include "engine/cluster/messages.h"
#include "engine/container/hold.h"
#include "engine/reshape.h"
#include "json/build.h"

/* Those that began before the hold. */
static bool await_writers(const Container *opened, Error *error) {
    const Container *container = container_latest(opened, error);
    if (!container)
        return false;
    lock_await_earlier(&version_of(container)->life->locks);
    Arena arena = {0};
    NumberList owners = message_other_owners(container, &arena);
    bool ok = true;
    Json answer;
    LIST_EACH (owner, &owners)
        ok = ok && message_ask(*owner, "awaitWriters", container, NULL, json_undefined(), &arena,
                               &answer, error);
    arena_free(&arena);
    container_close(container);
    return ok;
}

bool reshape_hold(Engine *engine, const Link *link, uint32_t lease_ms, int64_t *token,
                  Error *error) {
    const Container *container = container_open(engine, link, error);
    bool placed = container && hold_place(container, lease_ms, token, error);
    bool ok = placed && await_writers(container, error);
    Error ignored; /* It lapses by itself. */
    if (placed && !ok)
        (void)!hold_lift(container, *token, &ignored);
    container_close(container);
    return ok;
}

bool reshape_release(Engine *engine, const Link *link, int64_t token, Error *error) {
    const Container *container = container_open(engine, link, error);
    bool ok = container && hold_lift(container, token, error);
    container_close(container);
    return ok;
}

static void rename_node(CatalogChange *change, Node *node, Slice name) {
    Record record = node->record;
    Layout layout = layout_decode(change->arena, record.layout);
    layout.hold.token = layout.hold.lease_ms = 0;
    record.layout = layout_encode(change->arena, &layout);
    record.body = stamp_resource(
        change->engine, node->parent, node->kind, node->serial,
        json_with(change->arena, record.body, SLICE("id"), json_string(name)), change->arena);
    change_set(change, node, &record);
}

static bool check_held(const Node *node, int64_t token, Error *error) {
    const Version *version = node->life->current;
    return (token && version->layout.hold.token == token &&
            !hold_has_lapsed(&version->container)) ||
           error_status(error, STATUS_PRECONDITION_FAILED,
                        "The hold has lapsed, so the container may have been written to.");
}

static bool exchange_names(CatalogChange *change, const Container *container, int64_t token,
                           Slice successor, Slice keep_as, Error *error) {
    Link link = link_child(link_parent(container->link), RESOURCE_CONTAINER, successor);
    Node *old = container_node(container, error);
    Node *new = old &&check_held(old, token, error) ? tree_find(change->tree, &link, error) : NULL;
    if (!new || !definition_check_id(RESOURCE_CONTAINER, json_string(keep_as), error))
        return false;
    if (new == old)
        return error_bad_request(error, "A container cannot take its own place.");
    if (tree_child(change->tree, old->parent, RESOURCE_CONTAINER, keep_as))
        return error_status(error, STATUS_CONFLICT, "There is already a container '%.*s'.",
                            SLICE_ARGS(keep_as));
    rename_node(change, old, keep_as);
    rename_node(change, new, node_name(old));
    return change_commit(change, error);
}

bool reshape_swap(Engine *engine, const Link *link, int64_t token, Slice successor, Slice keep_as,
                  Error *error) {
    const Container *container = container_open(engine, link, error);
    if (!container)
        return false;
    Arena arena = {0};
    CatalogChange change = change_begin(engine, &arena);
    bool ok;
    do
        ok = exchange_names(&change, container, token, successor, keep_as, error);
    while (change_again(&change));
    change_end(&change);
    container_close(container);
    arena_free(&arena);
    return ok;
}
