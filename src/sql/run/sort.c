/* Sorts in memory, keeping only the rows that can be on this page. */
#include <stdlib.h>

#include "sql/run/executor.h"

/* Bounds a page whose size the server chooses. */
enum { SORTED_PAGE_ROWS_MAX = 10000, SORTER_SLACK = 256 };

typedef struct {
    Position position;
    Json row;
    ItemSource *source;
} Sorted;

typedef struct {
    Executor *executor;
    const Ranking *ranking;
    Arena arena;
    LIST(Sorted) rows;
    size_t wanted;
    bool has_dropped;
    Position first_dropped; /* Only rows before it are kept. */
} Sorter;

static int compare_rows(const void *a, const void *b, void *select) {
    return position_compare(select, &((const Sorted *)a)->position, &((const Sorted *)b)->position);
}

static void sort(Sorter *sorter) {
    if (sorter->rows.count > 1)
        qsort_r(sorter->rows.items, sorter->rows.count, sizeof(Sorted), compare_rows,
                (void *)sorter->executor->select);
}

static void keep_row(Sorter *sorter, const Sorted *row) {
    LIST_PUSH(&sorter->arena, &sorter->rows,
              (Sorted){position_copy(&sorter->arena, &row->position),
                       json_copy(&sorter->arena, row->row), row->source});
}

static void drop_unwanted(Sorter *sorter) {
    sort(sorter);
    Sorter old = *sorter;
    *sorter = (Sorter){old.executor, old.ranking, .wanted = old.wanted, .has_dropped = true};
    for (size_t i = 0; i < old.wanted; i++)
        keep_row(sorter, &old.rows.items[i]);
    sorter->first_dropped = position_copy(&sorter->arena, &old.rows.items[old.wanted].position);
    arena_free(&old.arena);
}

static Position position_of(Evaluator *evaluator, const Sorter *sorter) {
    const Select *select = sorter->executor->select;
    Json *keys = ARENA_ARRAY(evaluator->scratch, Json, select->order_by.count);
    for (size_t i = 0; i < select->order_by.count; i++)
        keys[i] = sorter->ranking ? ranking_score(sorter->ranking, evaluator->position.number)
                                  : evaluate_finite(evaluator, select->order_by.items[i].expr);
    return (Position){keys, select->order_by.count, evaluator->position.number,
                      evaluator->position.row++};
}

static bool add_result(Evaluator *evaluator, void *context) {
    Sorter *sorter = context;
    Executor *executor = sorter->executor;
    const Select *select = executor->select;
    Sorted row = {position_of(evaluator, sorter), .source = executor->source};
    if ((!select->distinct && page_has_passed(executor, &row.position)) ||
        (sorter->has_dropped &&
         position_compare(select, &row.position, &sorter->first_dropped) >= 0))
        return !evaluator->failed;
    row.row = evaluate_finite(evaluator, select->projection);
    if (json_is_defined(row.row))
        keep_row(sorter, &row);
    if (!select->distinct && sorter->rows.count > 2 * sorter->wanted + SORTER_SLACK)
        drop_unwanted(sorter);
    size_t grown =
        sorter->arena.reserved_bytes - MIN_OF(executor->sorter_bytes, sorter->arena.reserved_bytes);
    executor->sorter_bytes = sorter->arena.reserved_bytes;
    evaluator->held_bytes = executor_held_bytes(executor);
    return evaluator_spend(evaluator, grown);
}

static size_t rows_wanted(const Executor *executor) {
    const Select *select = executor->select;
    uint64_t offset = (uint64_t)MAX_OF(select->offset, 0);
    uint64_t to_skip = offset - MIN_OF(offset, executor->cursor->skipped);
    uint64_t to_return = select_row_limit(select) - executor->cursor->returned;
    size_t page_rows = MIN_OF(executor->execution->rows_max, SORTED_PAGE_ROWS_MAX);
    return to_skip + MIN_OF(to_return, page_rows);
}

static bool offer_rows(Sorter *sorter) {
    Executor *executor = sorter->executor;
    sort(sorter);
    evaluator_start_item(executor->evaluator, json_undefined());
    LIST_EACH (row, &sorter->rows) {
        executor->source = row->source;
        if (!page_offer(executor, &row->position, row->row))
            return false;
    }
    return !sorter->has_dropped || page_cut(executor, &sorter->first_dropped);
}

bool sort_rows(Executor *executor) {
    Arena scores = {0};
    Sorter sorter = {executor, .wanted = rows_wanted(executor)};
    if (executor->select->ranked)
        sorter.ranking = ranking_prepare(executor, &scores);
    bool complete = !executor->evaluator->failed &&
                    each_tuple(executor->evaluator, executor->select, add_result, &sorter) &&
                    offer_rows(&sorter);
    arena_free(&sorter.arena);
    arena_free(&scores);
    return complete;
}
