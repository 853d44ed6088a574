#include "sql/condition.h"

#include "sql/compile.h"
#include "sql/run/evaluator.h"

static bool stop(Evaluator *evaluator, void *context) {
    (void)evaluator;
    (void)context;
    return false;
}

bool condition_holds(Arena *arena, Slice condition, Json item, const Clock *clock, bool *holds,
                     Error *error) {
    Buffer text = buffer_in(arena);
    buffer_add_text(&text, "SELECT VALUE 1 ");
    buffer_add(&text, condition);
    Statement statement;
    if (!sql_compile(arena, buffer_slice(&text), json_undefined(), json_undefined(), &statement,
                     error))
        return error_wrap(error, "The patch condition is invalid");
    const Select *select = statement.select;
    if (!select->reads_container || select->group_by.count || select->order_by.count ||
        select->offset != COUNT_ABSENT || statement.udfs.count)
        return error_bad_request(error,
                                 "A patch condition has the form 'FROM c WHERE ...', with no "
                                 "other clause and no user-defined function.");
    Evaluator *evaluator = evaluator_open(&statement, &(Environment){.clock = clock}, arena, error);
    evaluator_start_item(evaluator, item);
    *holds = !each_tuple(evaluator, select, stop, NULL);
    evaluator_close(evaluator);
    return !evaluator->failed;
}
