/* Restoring is one transaction, so a failure leaves nothing behind. */
#include "store/postgres/connection.h"
#include "store/postgres/whole.h"

typedef struct {
    Store base;
    Connection *session;
} Filling;

/* A partition starts at version 1, in a term that any claim is above. */
static bool commit(Store *store, const StoreBatch *batch, StoreDurability durability,
                   Error *error) {
    static const Statement add = {
        STATEMENT_REPEATABLE,
        "with given as materialized ("
        " select key, value, case when substr(key, 1, 1) = '" WHOLE_PARTITION_MARK "'"
        "  then ('x' || encode(substr(key, 2, 8), 'hex'))::bit(64)::int8 end as storage_id"
        " from unnest($1::bytea[], $2::bytea[]) edit (key, value)),"
        "catalog as ("
        " insert into orrery.catalog select key, value from given where storage_id is null),"
        "leases as ("
        " insert into orrery.leases (storage_id, term, holder, claim, version, settled)"
        " select distinct storage_id, 0, 0, 1, 1, 1 from given where storage_id is not null"
        " on conflict do nothing)"
        "insert into orrery.rows (storage_id, born, key, value)"
        " select storage_id, 1, key, value from given where storage_id is not null"};
    (void)durability;
    Arena arena = {0};
    NetEdits net = net_edits(&arena, batch);
    Arguments arguments = {{bytea_array(&arena, &net.keys), bytea_array(&arena, &net.values)}};
    bool ok = connection_do(((Filling *)store)->session, &add, &arguments, error);
    arena_free(&arena);
    return ok;
}

/* The row that it locks keeps out nodes, and other restores. */
static bool begin(Connection *session, Error *error) {
    static const Statement take = {
        STATEMENT_SCRIPT,
        "begin;"
        "update orrery.counters set value = 1 where name = 'catalog' and value = 0 returning 1"};
    PGresult *result;
    if (connection_run(session, &take, NULL, &result, error) != OUTCOME_DONE)
        return false;
    bool is_unused = pq.PQntuples(result);
    pq.PQclear(result);
    return is_unused || error_status(error, STATUS_CONFLICT,
                                     "This store already holds a cluster. Name an empty database.");
}

bool whole_store_create(ReplicaSet *first, uint64_t numbers_used, StoreFiller fill, void *context,
                        Error *error) {
    static const StoreMethods methods = {.commit = commit};
    static const Statement count_on = {
        STATEMENT_REPEATABLE, "update orrery.counters set value = $1 where name = 'numbers'"};
    static const Statement end = {STATEMENT_ONCE, "commit"};
    Filling filling = {{&methods}, replica_set_connect(first, error)};
    bool ok =
        filling.session && begin(filling.session, error) && fill(context, &filling.base, error) &&
        connection_do(filling.session, &count_on, &(Arguments){{INT8(numbers_used)}}, error) &&
        connection_do(filling.session, &end, &(Arguments){0}, error);
    connection_close(filling.session);
    return ok;
}
