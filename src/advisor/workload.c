#include "advisor/workload.h"

#include "advisor/key_recipe.h"
#include "sql/compile.h"
#include "sql/diagnostic.h"

#define RATE_MAX 1e9

static const char *const kinds[] = {[DEMAND_QUERY] = "query",
                                    [DEMAND_READ] = "read",
                                    [DEMAND_WRITE] = "write",
                                    [DEMAND_TRANSACTION] = "transaction"};
static const char *const verbs[] = {[ITEM_CREATE] = "create",
                                    [ITEM_UPSERT] = "upsert",
                                    [ITEM_REPLACE] = "replace",
                                    [ITEM_PATCH] = "patch",
                                    [ITEM_DELETE] = "delete"};

static bool takes_property(DemandKind kind, Slice name) {
    if (slice_is(name, "parameters"))
        return kind == DEMAND_QUERY;
    if (slice_is(name, "operation"))
        return kind == DEMAND_WRITE;
    if (slice_is(name, "by"))
        return kind != DEMAND_WRITE;
    return slice_is(name, kinds[kind]) || slice_is(name, "perSecond") || slice_is(name, "count") ||
           slice_is(name, "db") || slice_is(name, "container");
}

static bool read_kind(Json line, Demand *demand, Error *error) {
    size_t found = 0;
    for (DemandKind kind = 0; kind < COUNT_OF(kinds); kind++) {
        Json value = json_get(line, slice_of(kinds[kind]));
        if (kind == DEMAND_QUERY ? value.type == JSON_STRING : json_is_true(value)) {
            demand->kind = kind;
            found++;
        }
    }
    if (found != 1)
        return error_bad_request(error,
                                 "A request needs one of \"query\": \"SELECT ...\", \"read\": "
                                 "true, \"write\": true and \"transaction\": true.");
    JSON_EACH (member, line)
        if (!takes_property(demand->kind, member.name))
            return error_bad_request(error, "A %s has no property \"%.*s\".", kinds[demand->kind],
                                     SLICE_ARGS(member.name));
    return true;
}

static bool read_verb(Json name, Demand *demand, Error *error) {
    demand->verb = ITEM_CREATE;
    while (json_is_defined(name) && !slice_is_nocase(json_text(name), verbs[demand->verb]))
        if (++demand->verb == COUNT_OF(verbs))
            return error_bad_request(
                error, "\"operation\" must be create, upsert, replace, patch or delete.");
    return true;
}

static bool add_path(Json text, Demand *demand, Arena *arena, Error *error) {
    KeyRecipe key;
    if (text.type != JSON_STRING || demand->by.count == KEY_PARTS_MAX)
        return error_bad_request(error, "\"by\" must list up to %d paths, as in [\"/customerId\"].",
                                 KEY_PARTS_MAX);
    if (!key_recipe_parse(arena, json_text(text), &key, error))
        return false;
    if (key.level_count > 1 || key_recipe_is_synthetic(&key))
        return error_bad_request(error, "Each path of \"by\" must name one property.");
    LIST_PUSH(arena, &demand->by, key.levels[0].parts[0].path);
    return true;
}

static bool read_by(Json by, Demand *demand, Arena *arena, Error *error) {
    if (json_is_defined(by) && by.type != JSON_ARRAY)
        return add_path(by, demand, arena, error);
    JSON_EACH (path, by)
        if (!add_path(path.value, demand, arena, error))
            return false;
    return demand->kind != DEMAND_TRANSACTION || demand->by.count || demand->container.data ||
           error_bad_request(error, "A transaction needs \"by\": the paths that its items share.");
}

static bool check_query(const Demand *demand, Error *error) {
    Arena scratch = {0};
    Statement statement;
    bool ok = sql_compile(&scratch, demand->query, demand->parameters, json_undefined(), &statement,
                          error);
    arena_free(&scratch);
    if (!ok)
        diagnostic_reword(error, true);
    return ok;
}

bool workload_add(Workload *workload, Json line, Arena *arena, Error *error) {
    Demand demand = {.per_second = json_number_or(json_field(line, "perSecond"), -1),
                     .query = json_text(json_field(line, "query")),
                     .parameters = json_field(line, "parameters"),
                     .database = json_text(json_field(line, "db")),
                     .container = json_text(json_field(line, "container"))};
    if (workload->count == WORKLOAD_LINES_MAX)
        return error_bad_request(error, "A workload has at most %d lines.", WORKLOAD_LINES_MAX);
    if (!read_kind(line, &demand, error) ||
        !read_verb(json_field(line, "operation"), &demand, error) ||
        !read_by(json_field(line, "by"), &demand, arena, error) ||
        (demand.kind == DEMAND_QUERY && !check_query(&demand, error)))
        return false;
    if (demand.per_second < 0 || demand.per_second > RATE_MAX)
        return error_bad_request(error, "\"perSecond\" must be a number from 0 to %.0f.", RATE_MAX);
    LIST_PUSH(arena, workload, demand);
    return true;
}

static bool names_differ(Slice a, Slice b) {
    return a.data && b.data && !slice_equal(a, b);
}

bool workload_narrow(Workload *workload, Slice database, Slice container, Error *error) {
    size_t kept = 0, transactions = 0;
    Demand named = {0};
    LIST_EACH (demand, workload) {
        if (names_differ(demand->database, database) || names_differ(demand->container, container))
            continue;
        if (names_differ(demand->database, named.database) ||
            names_differ(demand->container, named.container))
            return error_bad_request(error,
                                     "The workload is for both %.*s/%.*s and %.*s/%.*s. Choose one "
                                     "with --db and --container.",
                                     SLICE_ARGS(named.database), SLICE_ARGS(named.container),
                                     SLICE_ARGS(demand->database), SLICE_ARGS(demand->container));
        if (demand->kind == DEMAND_TRANSACTION && ++transactions > WORKLOAD_TRANSACTIONS_MAX)
            return error_bad_request(error, "A workload has at most %d kinds of transaction.",
                                     WORKLOAD_TRANSACTIONS_MAX);
        if (demand->container.data)
            named = *demand;
        workload->items[kept++] = *demand;
    }
    workload->count = kept;
    return kept || error_bad_request(error, "The workload has no request for these items.");
}
