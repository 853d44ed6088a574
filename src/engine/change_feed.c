#include "engine/change_feed.h"

#include "engine/charge.h"
#include "engine/query.h"
#include "partition/change_log.h"
#include "json/build.h"

typedef struct {
    const Container *container;
    const FeedRequest *request;
    View *view;
    Scope scope;
    Visibility visibility;
    Arena scratch; /* For one entry. */
    JsonBuilder rows;
    size_t count;
    double read_ru;
} Reader;

static void add_row(Reader *reader, Json row, const Item *item) {
    json_add(&reader->rows, row);
    reader->count++;
    reader->read_ru += charge_read(item->size);
}

static Json metadata_of(Arena *arena, const LogEntry *entry) {
    static const char *const operations[] = {[CHANGE_CREATE] = "create",
                                             [CHANGE_REPLACE] = "replace",
                                             [CHANGE_DELETE] = "delete",
                                             [CHANGE_EXPIRE] = "delete"};
    return JSON_OBJECT_OF(arena, {"lsn", json_number((double)entry->lsn)},
                          {"crts", json_number((double)entry->committed_s)},
                          {"operationType", json_string_of(operations[entry->kind])});
}

static bool add_latest(Reader *reader, const LogEntry *entry, Error *error) {
    Item *item = NULL;
    if (!log_entry_is_removal(entry) &&
        !view_item(reader->view, entry->number, &reader->scratch, &item, error))
        return false;
    if (!item || item->lsn != entry->lsn || !item_is_visible(item, &reader->visibility))
        return true;
    Arena *arena = &reader->scratch;
    Json row = json_with(arena, item->body, SLICE("_lsn"), json_number((double)item->lsn));
    if (reader->request->with_metadata)
        row = JSON_OBJECT_OF(arena, {"current", row}, {"metadata", metadata_of(arena, entry)});
    add_row(reader, row, item);
    return true;
}

/* {"<property>": value} for each level of the key. */
static Json key_properties(Reader *reader, Json body) {
    const KeyDefinition *definition = &reader->container->definition.rules.key;
    Json properties = json_empty_object();
    for (size_t i = 0; i < definition->path_count; i++) {
        Buffer path = buffer_in(&reader->scratch);
        json_path_print(&path, &definition->paths[i]);
        properties = json_with(&reader->scratch, properties, slice_skip(buffer_slice(&path), 1),
                               json_path_get(&definition->paths[i], body));
    }
    return properties;
}

static bool add_version(Reader *reader, const LogEntry *entry, Error *error) {
    Arena *arena = &reader->scratch;
    bool removal = log_entry_is_removal(entry);
    Item *current = NULL, *previous = NULL;
    if ((!removal &&
         !change_log_version(reader->view, entry->number, entry->lsn, arena, &current, error)) ||
        (entry->previous_lsn && !change_log_version(reader->view, entry->number,
                                                    entry->previous_lsn, arena, &previous, error)))
        return false;
    if (!current && !previous)
        return error_internal(error, "The change log deletes an item that it never wrote.");
    const Json none = json_undefined(), before = previous ? previous->body : none;
    Json details = JSON_OBJECT_OF(
        arena, {"previousImageLSN", previous ? json_number((double)entry->previous_lsn) : none},
        {"timeToLiveExpired", entry->kind == CHANGE_EXPIRE ? json_boolean(true) : none},
        {"id", removal ? json_field(before, "id") : none},
        {"partitionKey", removal ? key_properties(reader, before) : none});
    add_row(reader,
            JSON_OBJECT_OF(arena, {"current", current ? current->body : json_empty_object()},
                           {"metadata", json_merge(arena, metadata_of(arena, entry), details)},
                           {"previous", before}),
            current ? current : previous);
    return true;
}

static size_t page_items_max(const Reader *reader) {
    int64_t most = reader->request->max_items ? reader->request->max_items : PAGE_ITEMS_DEFAULT;
    return most > 0 ? (size_t)most : SIZE_MAX;
}

static bool page_is_full(const Reader *reader) {
    /* Half, because the next transaction is taken whole. */
    return reader->count >= page_items_max(reader) || reader->rows.bytes.size >= PAGE_SIZE_MAX / 2;
}

static bool read_page(Reader *reader, uint64_t *lsn, Error *error) {
    StoreScan *scan = change_log_open(reader->view, *lsn);
    LogScout scout = {&reader->scope, page_items_max(reader),
                      reader->request->all_versions ? SCOUT_PREVIOUS_VERSIONS : SCOUT_ITEMS};
    bool ok = true, more = false;
    for (LogEntry entry; ok && (more = change_log_next(scan, &entry)); *lsn = entry.lsn) {
        if (entry.lsn > *lsn && page_is_full(reader))
            break;
        change_log_scout(&scout, reader->view, &entry);
        arena_reset(&reader->scratch);
        if (entry.committed_s >= reader->request->since_s &&
            scope_holds(&reader->scope, entry.epk, entry.key))
            ok = (reader->request->all_versions ? add_version : add_latest)(reader, &entry, error);
    }
    arena_free(&scout.arena);
    if (!more)
        *lsn = view_state(reader->view)->lsn;
    return store_scan_close(scan, ok ? error : NULL) && ok;
}

static bool check_history(const Reader *reader, uint64_t after_lsn, Error *error) {
    uint64_t floor;
    if (reader->request->start == FEED_FROM_BEGINNING)
        return error_bad_request(error, "The all versions and deletes feed must start from now, or "
                                        "from a continuation token.");
    return change_log_floor(reader->view, reader->scope.range, &floor, error) &&
           (after_lsn >= floor ||
            error_bad_request(error,
                              "The continuation token is older than the retention of the all "
                              "versions and deletes feed, so changes would be missing."));
}

static bool find_start(const Reader *reader, uint64_t *after_lsn, Error *error) {
    const FeedRequest *request = reader->request;
    uint64_t latest = view_state(reader->view)->lsn, since_lsn = 0;
    *after_lsn = request->start == FEED_FROM_NOW    ? latest
                 : request->start == FEED_AFTER_LSN ? request->after_lsn
                                                    : 0;
    if (*after_lsn > latest)
        return error_bad_request(error, "The change feed's token is ahead of this range, so it is "
                                        "another range's or another container's.");
    if ((request->all_versions && !check_history(reader, *after_lsn, error)) ||
        (request->since_s &&
         !change_log_find_time(reader->view, request->since_s, &since_lsn, error)))
        return false;
    *after_lsn = MAX_OF(*after_lsn, since_lsn);
    return true;
}

static bool route_feed(const Container *container, const Target *target, Arena *arena, Route *route,
                       Error *error) {
    RouteList routes;
    if (!route_target(container, target, arena, &routes, error))
        return false;
    *route = routes.items[0];
    if (routes.count == 1)
        return true;
    return target->key || target->has_bounds
               ? error_set(error, STATUS_GONE, SUBSTATUS_RANGE_GONE,
                           "These keys now lie in several ranges. Read the feed of each.")
               : error_bad_request(error, "The change feed is read one range at a time: name a "
                                          "partition key or a partition key range.");
}

bool change_feed_read(const Container *container, const FeedRequest *request, Call *call,
                      FeedPage *page, Error *error) {
    Route route;
    if (!route_feed(container, &request->target, call->arena, &route, error))
        return false;
    const PartitionKey *key = request->target.key;
    Slice metered =
        key && key_is_full(&container->definition.rules.key, key) ? key->encoded : (Slice){0};
    View *view = range_read(container, route.range, metered, READ_CHANGES, call, error);
    if (!view)
        return false;
    Reader reader = {container,
                     request,
                     view,
                     route.scope,
                     container_visibility(container),
                     .rows = json_builder(call->arena)};
    json_open_array(&reader.rows);
    bool ok = find_start(&reader, &page->lsn, error) && read_page(&reader, &page->lsn, error);
    view_close(view);
    arena_free(&reader.scratch);
    page->rows = json_finish(&reader.rows);
    if (ok)
        range_charge(route.range, metered,
                     charge_at(call->consistency, charge_feed(reader.read_ru)), call);
    return ok;
}
