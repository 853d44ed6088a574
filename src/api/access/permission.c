#include "api/access/permission.h"

#include "api/pattern.h"
#include "api/route.h"

enum { CONTAINER_SEGMENTS = 4 };

static const char *const resource_patterns[] = {
    CONTAINER_PATH,
    CONTAINER_PATH "/docs/{name}",
    CONTAINER_PATH "/sprocs/{procedure}",
    CONTAINER_PATH "/triggers/{trigger}",
    CONTAINER_PATH "/udfs/{function}",
};

/* A permission's resource. */
typedef struct {
    UrlPath path;
    Link link;
    Slice item;
} Reach;

static bool parse_reach(Slice account, Json permission, Reach *reach) {
    *reach = (Reach){.link = link_account(account)};
    if (!url_path_split(json_text(json_field(permission, "resource")), &reach->path) ||
        reach->path.account.data)
        return false;
    for (size_t i = 0; i < COUNT_OF(resource_patterns); i++) {
        UrlPath pattern;
        if (url_path_split(slice_of(resource_patterns[i]), &pattern) &&
            pattern_matches(&pattern, &reach->path, false)) {
            pattern_bind(&pattern, &reach->path, &reach->link, &reach->item);
            return true;
        }
    }
    return false;
}

bool permission_check(Json permission, Error *error) {
    Reach reach;
    return parse_reach(SLICE(DEFAULT_ACCOUNT), permission, &reach) ||
           error_bad_request(error, "A permission's resource must be the link of a container, an "
                                    "item or a script, such as dbs/shop/colls/orders.");
}

/* Either link may go by names or by _rids. */
static bool same_container(Exchange *exchange, const Reach *reach) {
    Error ignored;
    const Container *container = exchange_container(exchange, &ignored);
    if (!container)
        return false;
    if (reach->link.by_rid)
        return slice_equal(reach->link.steps[2].name, container->rid_text);
    return slice_equal(reach->link.steps[1].name, container->link.steps[1].name) &&
           slice_equal(reach->link.steps[2].name, container->link.steps[2].name);
}

static bool same_script(Exchange *exchange, const Reach *reach) {
    Resource script;
    Error ignored;
    return catalog_read(exchange->engine, &exchange->link, exchange->arena, &script, &ignored) &&
           slice_equal(
               reach->link.steps[3].name,
               json_text(json_get(script.body, slice_of(reach->link.by_rid ? "_rid" : "id"))));
}

/* Within the container. Which item a request means is for its handler to find out. */
static bool covers(Exchange *exchange, const Reach *reach) {
    const UrlPath *path = &exchange->path;
    if (reach->path.count == CONTAINER_SEGMENTS)
        return true;
    if (path->count != reach->path.count ||
        !slice_equal(path->segments[CONTAINER_SEGMENTS], reach->path.segments[CONTAINER_SEGMENTS]))
        return false;
    exchange->grant.item = reach->item;
    exchange->grant.item_by_rid = reach->link.by_rid;
    /* Running a procedure reaches items, so it takes a token for the container. */
    return reach->item.size ||
           (!slice_is(exchange->request->method, "POST") && same_script(exchange, reach));
}

static bool confine_to_key(Exchange *exchange, Json array) {
    PartitionKey *key = ARENA_NEW(exchange->arena, PartitionKey);
    Error ignored;
    exchange->grant.key = key;
    return key_of_array(exchange->arena, &exchange->container->definition.rules.key, array, key,
                        &ignored);
}

static bool reaches(Exchange *exchange, Json permission, TokenNeed need) {
    Reach reach;
    if (!parse_reach(exchange->account, permission, &reach) || !same_container(exchange, &reach))
        return false;
    if (need == TOKEN_IN_CONTAINER)
        return true;
    if (!covers(exchange, &reach))
        return false;
    Json key = json_field(permission, "resourcePartitionKey");
    return !json_is_given(key) || (need == TOKEN_COVERS && confine_to_key(exchange, key));
}

bool permission_allows(Exchange *exchange, Json permission, TokenNeed need, bool writes,
                       Error *error) {
    if (need == TOKEN_REFUSED)
        return error_status(error, STATUS_FORBIDDEN,
                            "This request needs an account key, not a resource token.");
    if (writes && !slice_is_nocase(json_text(json_field(permission, "permissionMode")), "All"))
        return error_status(error, STATUS_FORBIDDEN, "The resource token allows only reading.");
    return need == TOKEN_ANY || reaches(exchange, permission, need) ||
           error_status(
               error, STATUS_FORBIDDEN,
               "The request is outside the scope of the resource token, which is for %.*s.",
               SLICE_ARGS(json_text(json_field(permission, "resource"))));
}
