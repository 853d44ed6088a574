#include "api/router.h"

#include "api/admin/backups.h"
#include "api/admin/keys.h"
#include "api/admin/routes.h"
#include "api/explorer/routes.h"
#include "api/management/routes.h"
#include "api/nosql/routes.h"
#include "api/pattern.h"
#include "api/server_routes.h"

/* Searched in order, so the busiest come first. */
static const ApiRouteTable *const tables[] = {
    &item_routes,       &query_routes,           &container_routes,    &resource_routes,
    &account_routes,    &offer_routes,           &server_routes,       &admin_routes,
    &key_change_routes, &backup_routes,          &explorer_routes,     &login_routes,
    &group_routes,      &managed_account_routes, &sql_resource_routes, &throughput_routes,
};

void router_fill(Router *router, Arena *arena) {
    for (size_t table = 0; table < COUNT_OF(tables); table++) {
        for (size_t i = 0; i < tables[table]->count; i++) {
            const ApiRoute *route = &tables[table]->routes[i];
            RouterEntry entry = {.route = route, .method = slice_of(route->method)};
            bool fits = url_path_split(slice_of(route->pattern), &entry.pattern);
            assert(fits);
            LIST_PUSH(arena, router, entry);
        }
    }
}

const RouterEntry *router_find(const Router *router, const HttpRequest *request, UrlPath *path) {
    if (!url_path_split(request->path, path))
        return NULL;
    LIST_EACH (entry, router)
        if (slice_equal(entry->method, request->method) &&
            pattern_matches(&entry->pattern, path, entry->route->access == ACCESS_MANAGE) &&
            (!entry->route->when || entry->route->when(request)))
            return entry;
    return NULL;
}
