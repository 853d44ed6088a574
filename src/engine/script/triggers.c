#include "engine/script/host.h"
#include "engine/scripts.h"
#include "json/build.h"

enum { TRIGGERS_NAMED_MAX = 16 };

static bool fires_on(Slice operation, ItemVerb verb) {
    return slice_is_nocase(operation, "All") || slice_is_nocase(operation, item_verb_name(verb)) ||
           (slice_is_nocase(operation, "Update") && (verb == ITEM_REPLACE || verb == ITEM_PATCH));
}

/* `type` is "pre" or "post". */
static bool find_trigger(const Container *container, Slice name, const char *type, ItemVerb verb,
                         Arena *arena, Json *trigger, Error *error) {
    Link link = link_child(container->link, RESOURCE_TRIGGER, name);
    Resource found;
    if (!catalog_read(container->engine, &link, arena, &found, error)) {
        if (error->status == STATUS_NOT_FOUND && error->substatus == SUBSTATUS_NONE)
            return error_bad_request(error, "The container has no trigger '%.*s'.",
                                     SLICE_ARGS(name));
        return false;
    }
    *trigger = found.body;
    if (!slice_is_nocase(json_text(json_field(found.body, "triggerType")), type))
        return error_bad_request(error, "'%.*s' is not a %s-trigger.", SLICE_ARGS(name), type);
    Slice operation = json_text(json_field(found.body, "triggerOperation"));
    return fires_on(operation, verb) ||
           error_bad_request(error, "The trigger '%.*s' is for the operation %.*s, not %s.",
                             SLICE_ARGS(name), SLICE_ARGS(operation), item_verb_name(verb));
}

static bool find_triggers(const Container *container, Slice names, const char *type, ItemVerb verb,
                          Arena *arena, JsonList *triggers, Error *error) {
    while (names.size) {
        Slice name = slice_trim(slice_cut(&names, ','));
        if (!name.size)
            continue;
        if (triggers->count == TRIGGERS_NAMED_MAX)
            return error_bad_request(error, "A request may name at most %d %s-triggers.",
                                     TRIGGERS_NAMED_MAX, type);
        Json trigger;
        if (!find_trigger(container, name, type, verb, arena, &trigger, error))
            return false;
        LIST_PUSH(arena, triggers, trigger);
    }
    return true;
}

/* A pre-trigger may change the operation's body, and a post-trigger the result's. */
static bool run_triggers(ScriptScope *scope, const JsonList *triggers, ItemOperation *operation,
                         ItemResult *result, Error *error) {
    LIST_EACH (trigger, triggers) {
        Json job = JSON_OBJECT_OF(
            scope->call->arena, {"kind", json_string_of(result ? "post" : "pre")},
            {"operation", json_string_of(item_verb_name(operation->verb))},
            {"request", operation->body}, {"response", result ? result->body : json_undefined()});
        Json body;
        if (!script_scope_run(scope, *trigger, job, &body, error))
            return false;
        if (operation->verb != ITEM_DELETE)
            *(result ? &result->body : &operation->body) = body;
    }
    return true;
}

bool item_run_with_triggers(const Container *container, const ItemOperation *operation,
                            Slice pre_triggers, Slice post_triggers, Call *call, ItemResult *result,
                            Error *error) {
    if (operation->verb == ITEM_READ)
        return item_run(container, operation, call, result, error);
    JsonList before = {0}, after = {0};
    ItemVerb verb = operation->verb;
    if (!find_triggers(container, pre_triggers, "pre", verb, call->arena, &before, error) ||
        !find_triggers(container, post_triggers, "post", verb, call->arena, &after, error))
        return false;
    if (!before.count && !after.count)
        return item_run(container, operation, call, result, error);

    ScriptScope scope;
    if (!script_scope_begin(&scope, container, operation->key, call, error))
        return false;
    ItemOperation write = *operation;
    bool ok = run_triggers(&scope, &before, &write, NULL, error) &&
              transaction_apply(scope.transaction, &write, result, error) &&
              run_triggers(&scope, &after, &write, result, error);
    if (!script_scope_end(&scope, ok, error))
        return false;
    result->item_lsn = call->lsn;
    return true;
}
