#include "engine/script/host.h"
#include "engine/scripts.h"
#include "json/build.h"

bool procedure_run(const Container *container, ProcedureRun *run, Call *call, Error *error) {
    if (json_is_given(run->arguments) && run->arguments.type != JSON_ARRAY)
        return error_bad_request(error, "A stored procedure's arguments must be a JSON array.");
    ScriptScope scope;
    if (!script_scope_begin(&scope, container, run->key, call, error))
        return false;
    scope.logging = run->logging;
    Json job = JSON_OBJECT_OF(call->arena, {"kind", json_string_of("procedure")},
                              {"operation", json_string_of("ExecuteJavaScript")},
                              {"arguments", run->arguments});
    bool ok = script_scope_run(&scope, run->procedure, job, &run->response, error);
    run->log = buffer_slice(&scope.log);
    return script_scope_end(&scope, ok, error);
}
