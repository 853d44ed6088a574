#include "databases.h"

#include <dlfcn.h>
#include <unistd.h>

#include "store/postgres/libpq.h"

static _Atomic int64_t now_us = 1000LL * US_PER_S;

static int64_t read_now(const Clock *clock) {
    (void)clock;
    return now_us;
}

void clock_advance(int seconds) {
    now_us += (int64_t)seconds * US_PER_S;
}

const char *database_sql(const char *url, const char *sql) {
    Error error;
    assert_ok(libpq_load(&error), &error);
    void *library = dlopen("libpq.so.5", RTLD_LAZY);
    PGconn *link = ((__typeof__(&PQconnectdb))dlsym(library, "PQconnectdb"))(url);
    PGresult *result = ((__typeof__(&PQexec))dlsym(library, "PQexec"))(link, sql);
    if (pq.PQresultStatus(result) == PGRES_FATAL_ERROR)
        fail_msg("%s: %s", sql, pq.PQerrorMessage(link));
    Slice value = pq.PQntuples(result) ? slice_of(pq.PQgetvalue(result, 0, 0)) : SLICE("");
    value = arena_copy(test_arena(), value);
    pq.PQclear(result);
    pq.PQfinish(link);
    return value.data;
}

const char *database_create(void) {
    static int count;
    const char *server = getenv("ORRERY_TEST_POSTGRES");
    if (!server) {
        fail_msg("Run this test through tools/with-postgres.");
        abort();
    }
    const char *name = arena_printf(test_arena(), "test_%d_%d", getpid(), ++count).data;
    database_sql(server,
                 arena_printf(test_arena(), "create database %s strategy file_copy", name).data);
    return arena_printf(test_arena(), "%.*s/%s", (int)(strrchr(server, '/') - server), server, name)
        .data;
}

ReplicaSet *test_set_open(const char *url, ReplicaSet *first) {
    static const Clock clock = {read_now, read_now};
    Error error;
    ReplicaSet *set = replica_set_open(&(ReplicaSetOptions){url, .clock = &clock}, first, &error);
    assert_ok(set, &error);
    return set;
}

void put_row(Store *store, Slice key, const char *value) {
    Error error;
    StoreBatch batch = {test_arena()};
    store_put(&batch, key, slice_of(value));
    assert_ok(store_commit(store, &batch, STORE_SYNCED, &error), &error);
}
