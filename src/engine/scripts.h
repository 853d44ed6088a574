/* engine/scripts.h: stored procedures, triggers and user-defined functions, run against a
 * container. */
#pragma once
#include "engine/items.h"

typedef struct {
    Json procedure; /* Its body in the catalog. */
    const PartitionKey *key;
    Json arguments; /* An array, or undefined. */
    bool logging;
    /* Results. */
    Json response; /* What the script set, if anything. */
    Slice log;     /* Filled on failure too. */
} ProcedureRun;

MUST_USE bool procedure_run(const Container *container, ProcedureRun *run, Call *call,
                            Error *error);

/* item_run, with the triggers of those names in its transaction. Each is a comma list, or absent.
 */
MUST_USE bool item_run_with_triggers(const Container *container, const ItemOperation *operation,
                                     Slice pre_triggers, Slice post_triggers, Call *call,
                                     ItemResult *result, Error *error);

/* A container's user-defined functions, for one page of a query. Opening it costs nothing. */
typedef struct UdfSet UdfSet;

MUST_USE UdfSet *udf_set_open(const Container *container, Arena *arena);
MUST_USE bool udf_call(UdfSet *set, Slice name, const Json *arguments, size_t count, Arena *arena,
                       Json *result, Error *error);
void udf_set_close(UdfSet *set);
