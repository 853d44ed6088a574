/* One page of a query over a container: which ranges it reads, in what order, and at what charge.
 */
#include "engine/charge.h"
#include "engine/query/metrics.h"
#include "engine/query/paging.h"
#include "engine/query/pending.h"
#include "engine/query/source.h"
#include "engine/scripts.h"
#include "sql/compile.h"
#include "sql/gateway/plan.h"
#include "json/build.h"

typedef struct {
    const Container *container;
    const QueryRequest *request;
    Call *call;
    Arena *arena;
    Error *error;

    Statement statement;
    Execution execution; /* Without its sources. */
    Continuation continuation;
    Target target; /* The request's, narrowed by the filter. */
    RouteList routes;
    const Access *access; /* The latest plan, which is for the policy `access_built`. */
    const IndexPolicy *access_built;

    Page page;
    JsonList visited;
    QueryMetrics metrics;
    int64_t lap_us;
} Run;

static int64_t now_us(const Run *run) {
    return clock_steady_us(run->execution.environment.clock);
}

/* Adds the time since the last lap to `spent_us`. */
static void lap(Run *run, int64_t *spent_us) {
    if (!run->request->wants_metrics)
        return;
    int64_t started_us = run->lap_us;
    run->lap_us = now_us(run);
    *spent_us += run->lap_us - started_us;
}

static bool names_key(const Target *target) {
    return target->key && target->key->count;
}

static void keep_pinned_routes(Run *run, const KeyPins *pins) {
    const KeyDefinition *definition = &run->container->definition.rules.key;
    size_t kept = 0, key = 0;
    LIST_EACH (route, &run->routes) {
        /* Both lists are in EPK order. */
        EpkRange held = {0};
        for (; key < pins->keys.count; key++) {
            held = key_range(run->arena, definition, &pins->keys.items[key]);
            if (slice_compare(held.max, route->scope.range.min) > 0)
                break;
        }
        if (key < pins->keys.count && slice_compare(held.min, route->scope.range.max) < 0)
            run->routes.items[kept++] = *route;
    }
    /* Even a query that matches no item runs somewhere, to count none or to give its constants. */
    run->routes.count = MAX_OF(kept, 1);
}

static bool route(Run *run, Json *plan) {
    const QueryRequest *request = run->request;
    Target *target = &run->target;
    PlanSubject subject = {query_text(request), &run->statement,
                           &run->container->definition.rules.key};
    if (!names_key(target))
        subject.pins = pins_find(&run->statement, subject.definition, run->arena);
    bool aimed = names_key(target) || target->has_range_id || target->has_bounds;
    if (aimed ? !plan_check_order(subject.text, subject.statement, run->error)
              : !plan_admit(&subject, request->cross_partition, run->arena, plan, run->error))
        return false;
    run->execution.client_drops_repeats = target->has_range_id && !names_key(target) &&
                                          !pins_only_key(&subject.pins, subject.definition);
    if (subject.pins.keys.count == 1)
        target->key = subject.pins.keys.items;
    if (!route_target(run->container, target, run->arena, &run->routes, run->error))
        return false;
    if (subject.pins.pinned && run->routes.count > 1)
        keep_pinned_routes(run, &subject.pins);
    return true;
}

/* The item that the cursor is at may have moved to any range since, unless a key binds it. */
static bool find_cursor_item(Run *run, Item **item) {
    const Container *container = run->container;
    *item = NULL;
    for (size_t i = 0; !*item && i < container->range_count; i++) {
        View *view = range_peek(&container->ranges[i], run->error);
        bool ok = view && view_item(view, run->continuation.cursor.next.number, run->arena, item,
                                    run->error);
        view_close(view);
        if (!ok)
            return false;
    }
    if (*item && names_key(&run->target) &&
        !slice_starts_with((*item)->key, run->target.key->encoded))
        *item = NULL;
    return true;
}

static bool resume(Run *run) {
    const Select *select = run->statement.select;
    if (!token_decode(run->arena, run->request->continuation, run->container->rid_text,
                      &run->continuation, run->error) ||
        !paging_floor(run->request, select, run->arena, &run->execution.floor, run->error))
        return false;
    if (run->continuation.has_segment && !select_is_streaming(select))
        return error_bad_request(run->error,
                                 "The continuation token belongs to a different query.");
    if (!run->continuation.cut_keys.count)
        return true;
    Item *item;
    if (!find_cursor_item(run, &item))
        return false;
    const PartitionRules *rules = &run->container->definition.rules;
    Json holders = item ? item->body : json_undefined();
    if (item && rules->compute)
        holders = JSON_ARRAY_OF(run->arena, item->body,
                                rules->compute(rules->compute_context, run->arena, item->body));
    token_restore_keys(run->arena, &run->continuation, select, holders);
    return true;
}

/* Ranges differ only while some are still to be reindexed. */
static bool plan_access(Run *run, const Range *range) {
    const IndexPolicy *built = range->built->rules.index;
    if (run->access && run->access_built == built)
        return true;
    Access *access = ARENA_NEW(run->arena, Access);
    run->access = access;
    run->access_built = built;
    return access_plan(run->arena, &run->statement, run->container->definition.rules.index, built,
                       access, run->error);
}

/* A whole key, whose use is watched; otherwise empty. */
static Slice metered_key(const Run *run) {
    const PartitionKey *key = run->target.key;
    return key && key_is_full(&run->container->definition.rules.key, key) ? key->encoded
                                                                          : (Slice){0};
}

static size_t items_wanted(const Run *run) {
    const Select *select = run->statement.select;
    uint64_t rows = MIN_OF(select_row_limit(select), run->execution.rows_max);
    return select_is_grouped(select) || rows >= INT32_MAX
               ? 0
               : (size_t)rows + (size_t)MAX_OF(select->offset, 0) + 1;
}

static bool open_source(Run *run, const Route *route, ReadKind kind, RangeSource *source) {
    if (!plan_access(run, route->range))
        return false;
    View *view =
        range_read(run->container, route->range, metered_key(run), kind, run->call, run->error);
    if (!view)
        return false;
    *source = (RangeSource){
        .range = route->range,
        .access = run->access,
        .view = view,
        .spec = {.filter = run->access->filter,
                 .scope = route->scope,
                 .visibility = container_visibility(run->container),
                 .wanted = items_wanted(run)},
        .pending = &run->request->pending,
        .prices_reads = !run->request->text.size,
        .stopwatch = run->request->wants_metrics ? run->execution.environment.clock : NULL,
    };
    range_source_open(source);
    return true;
}

static void settle_source(Run *run, RangeSource *source) {
    const SourceWork *work = &source->source.work;
    double ru = source->prices_reads
                    ? charge_feed(source->read_ru)
                    : charge_query(&(QueryWork){source->access->index_lookups, work->items_loaded,
                                                work->bytes_loaded, work->rows_returned,
                                                work->bytes_returned});
    range_charge(source->range, metered_key(run), charge_at(run->call->consistency, ru), run->call);
    Buffer id = buffer_in(run->arena);
    buffer_add_decimal(&id, source->range->id);
    LIST_PUSH(run->arena, &run->visited, json_string(buffer_slice(&id)));
    metrics_add_work(&run->metrics, work);
    run->metrics.lookup_us += source->lookup_us;
    run->metrics.load_us += source->load_us;
}

static bool execute_sources(Run *run, RangeSource *sources, size_t count) {
    Execution execution = run->execution;
    execution.sources = ARENA_ARRAY(run->arena, ItemSource *, count + 1);
    execution.source_count = count;
    execution.sources_sorted = select_is_ordered(run->statement.select);
    for (size_t i = 0; i < count; i++) {
        execution.sources[i] = &sources[i].source;
        execution.sources_sorted &= sources[i].access->sorted;
    }
    PendingSource pending = pending_source(&run->request->pending);
    if (pending.writes->count) {
        execution.sources[execution.source_count++] = &pending.source;
        execution.sources_sorted = false; /* No index has them yet. */
    }
    for (size_t i = 0; i < count; i++) {
        if (execution.sources_sorted)
            sources[i].spec.order = sources[i].access->order;
        else if (select_is_ordered(run->statement.select))
            sources[i].spec.wanted = 0;
    }
    return execute_page(&execution, &run->continuation.cursor, run->arena, &run->page, run->error);
}

/* Runs the query over the parts of the routes that lie in `segment`, merged. */
static bool run_merged(Run *run, const EpkRange *segment) {
    RouteList routes = segment ? (RouteList){0} : run->routes;
    for (size_t i = 0; segment && i < run->routes.count; i++) {
        Route part = run->routes.items[i];
        part.scope.range = epk_range_intersect(part.scope.range, *segment);
        if (!epk_range_is_empty(part.scope.range))
            LIST_PUSH(run->arena, &routes, part);
    }
    RangeSource *sources = ARENA_ARRAY(run->arena, RangeSource, routes.count);
    size_t opened = 0;
    ReadKind kind = run->routes.count == 1 ? READ_QUERY : READ_QUERY_PART;
    while (opened < routes.count && open_source(run, &routes.items[opened], kind, &sources[opened]))
        opened++;
    lap(run, &run->metrics.plan_us);
    bool admitted = opened == routes.count, ok = admitted && execute_sources(run, sources, opened);
    for (size_t i = 0; i < opened; i++) {
        range_source_close(&sources[i]);
        if (admitted)
            settle_source(run, &sources[i]);
    }
    lap(run, &run->metrics.execute_us);
    return ok;
}

/* The rest of the first route that reaches beyond `done`. Empty if there is none. */
static EpkRange segment_after(const Run *run, Slice done) {
    LIST_EACH (route, &run->routes) {
        EpkRange rest = epk_range_intersect(route->scope.range, (EpkRange){done, SLICE("FF")});
        if (!epk_range_is_empty(rest))
            return rest;
    }
    return (EpkRange){done, done};
}

static bool page_has_room(const Run *run) {
    return run->page.rows.count < run->execution.rows_max &&
           now_us(run) < run->execution.deadline_us;
}

/* Each page then pays only for the ranges that it draws on. A segment that has been split since the
 * last page is finished first, with its parts merged. */
static bool run_in_turn(Run *run) {
    Continuation *continuation = &run->continuation;
    Cursor *cursor = &continuation->cursor;
    if (!continuation->has_segment)
        continuation->segment = (EpkRange){SLICE(""), SLICE("")};
    continuation->has_segment = true;
    for (bool first = true;; first = false) {
        if (epk_range_is_empty(continuation->segment))
            continuation->segment = segment_after(run, continuation->segment.max);
        run->page.more = !epk_range_is_empty(continuation->segment) &&
                         cursor->returned < select_row_limit(run->statement.select);
        if (!run->page.more || (!first && !page_has_room(run)))
            return true;
        if (!run_merged(run, &continuation->segment))
            return !first && run->error->status == STATUS_THROTTLED; /* Keep what is paid for. */
        if (run->page.more)
            return true;
        continuation->segment.min = continuation->segment.max;
        cursor->has_next = false;
    }
}

static bool call_udf(void *udfs, Slice name, const Json *arguments, size_t count, Arena *arena,
                     Json *result, Error *error) {
    return udf_call(udfs, name, arguments, count, arena, result, error);
}

static bool run_page(Run *run) {
    bool in_turn = run->continuation.has_segment ||
                   (run->routes.count > 1 && !run->request->continuation.size &&
                    select_is_streaming(run->statement.select));
    UdfSet *udfs = run->statement.udfs.count ? udf_set_open(run->container, run->arena) : NULL;
    run->execution.environment.call_udf = call_udf;
    run->execution.environment.udf_context = udfs;
    bool ok = in_turn ? run_in_turn(run) : run_merged(run, NULL);
    if (udfs)
        udf_set_close(udfs);
    return ok;
}

/* A key is looked up in the index too, whether or not the filter names it. */
static Json index_metrics(const Run *run) {
    Access access = *run->access;
    for (size_t i = 0; names_key(&run->target) && i < run->target.key->count; i++)
        access_note_use(run->arena, &access, &run->container->definition.rules.key.paths[i]);
    return access_metrics(run->arena, &access);
}

static bool answer(Run *run, QueryPage *page) {
    int64_t started_us = run->lap_us;
    if (!route(run, &page->plan) || !resume(run))
        return false;
    lap(run, &run->metrics.route_us);
    if (!run_page(run) || !paging_finish(run->request, &run->page, &run->continuation,
                                         run->container->rid_text, run->arena, page, run->error))
        return false;
    lap(run, &run->metrics.output_us);
    run->metrics.total_us = run->metrics.compile_us + run->lap_us - started_us;
    page->ranges = json_array(run->arena, run->visited.items, run->visited.count);
    if (run->request->wants_metrics)
        page->metrics = metrics_text(run->arena, &run->metrics);
    if (run->request->wants_index_metrics && run->access)
        page->index_metrics = index_metrics(run);
    return true;
}

bool query_run(const Container *container, const QueryRequest *request, Call *call, QueryPage *page,
               Error *error) {
    *page = (QueryPage){0};
    Run run = {container,
               request,
               call,
               call->arena,
               error,
               .target = request->target,
               .execution = paging_begin(request, engine_options(container->engine)->clock)};
    run.execution.statement = &run.statement;
    if (request->wants_metrics) {
        run.execution.environment.times = &run.metrics.functions;
        run.lap_us = now_us(&run);
    }
    if (!sql_compile(call->arena, query_text(request), request->parameters,
                     container->definition.body, &run.statement, error))
        return false;
    lap(&run, &run.metrics.compile_us);
    return answer(&run, page);
}
