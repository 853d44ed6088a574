/* The last step of a change of key: holding a container's writes, and giving its name to another.
 * A hold's token is the time at which it lapses. */
#include "engine/catalog/change.h"
#include "engine/catalog/stamp.h"
#include "engine/container/life.h"
#include "engine/reshape.h"
#include "json/build.h"

static int64_t now_us(const Container *container) {
    return clock_steady_us(container->engine->options.clock);
}

bool reshape_hold(Engine *engine, const Link *link, uint32_t lease_ms, int64_t *token,
                  Error *error) {
    const Container *container = container_open(engine, link, error);
    if (!container)
        return false;
    Life *life = version_of(container)->life;
    LockRequest everything;
    lock_acquire(&life->locks, &everything, NULL, 0);
    bool free = life->held_until_us <= now_us(container);
    if (free)
        life->held_until_us = *token = now_us(container) + (int64_t)lease_ms * US_PER_MS;
    lock_release(&life->locks, &everything);
    container_close(container);
    return free || error_status(error, STATUS_CONFLICT, "The container's writes are already held.");
}

bool reshape_release(Engine *engine, const Link *link, int64_t token, Error *error) {
    const Container *container = container_open(engine, link, error);
    if (container)
        atomic_compare_exchange_strong(&version_of(container)->life->held_until_us, &token, 0);
    container_close(container);
    return container;
}

static void rename_node(CatalogChange *change, Node *node, Slice name) {
    Record record = node->record;
    record.body = stamp_resource(
        change->engine, node->parent, node->kind, node->serial,
        json_with(change->arena, record.body, SLICE("id"), json_string(name)), change->arena);
    change_set(change, node, &record);
}

static bool exchange_names(CatalogChange *change, const Container *container, Slice successor,
                           Slice keep_as, Error *error) {
    Link link = link_child(link_parent(container->link), RESOURCE_CONTAINER, successor);
    Node *old = container_node(container, error);
    Node *new = old ? tree_find(change->tree, &link, error) : NULL;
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
    Life *life = version_of(container)->life;
    Arena arena = {0};
    /* With every lock taken, the hold cannot lapse to any effect until the names have changed. */
    LockRequest everything;
    lock_acquire(&life->locks, &everything, NULL, 0);
    CatalogChange change = change_begin(engine, &arena);
    bool ok = life->held_until_us == token && now_us(container) < token
                  ? exchange_names(&change, container, successor, keep_as, error)
                  : error_status(error, STATUS_PRECONDITION_FAILED,
                                 "The hold has lapsed, so the container may have been written to.");
    change_end(&change);
    if (ok)
        life->held_until_us = 0;
    lock_release(&life->locks, &everything);
    container_close(container);
    arena_free(&arena);
    return ok;
}
