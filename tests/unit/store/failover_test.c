/* A primary with a standby, which tools/with-postgres --standby starts. The last test promotes it.
 */
#include <arpa/inet.h>
#include <unistd.h>

#include "databases.h"

#define KEY SLICE("k")

static const char *primary, *standby;
static int silent_server; /* First in the URL. Like a paused one, it accepts and never answers. */
static ReplicaSet *set;

static int listen_silently(void) {
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    silent_server = socket(AF_INET, SOCK_STREAM, 0);
    assert_return_code(bind(silent_server, (struct sockaddr *)&address, size) |
                           listen(silent_server, SOMAXCONN) |
                           getsockname(silent_server, (struct sockaddr *)&address, &size),
                       0);
    return ntohs(address.sin_port);
}

static void await_replay(void) {
    const char *end = database_sql(primary, "select pg_current_wal_lsn()");
    database_await(standby,
                   arena_printf(test_arena(), "select pg_last_wal_replay_lsn() >= '%s'", end).data);
}

static int start(void **state) {
    (void)state;
    const char *follower = getenv("ORRERY_TEST_STANDBY");
    assert_non_null(follower);
    primary = database_create();
    const char *host = strchr(primary, '@') + 1, *database = strchr(host, '/');
    Slice user = slice_make(primary, (size_t)(host - primary));
    standby = arena_printf(test_arena(), "%.*s%s%s", SLICE_ARGS(user), follower, database).data;
    database_await(arena_printf(test_arena(), "%.*s%s/postgres", SLICE_ARGS(user), follower).data,
                   "select count(*) > 0 from pg_database where datname like 'test%'");
    set = test_set_open(arena_printf(test_arena(), "%.*s127.0.0.1:%d,%s,%s", SLICE_ARGS(user),
                                     listen_silently(), follower, host)
                            .data,
                        NULL);
    return 0;
}

static int stop(void **state) {
    (void)state;
    replica_set_close(set);
    return close(silent_server);
}

static void a_standby_serves_only_what_it_has_reached(void **state) {
    (void)state;
    Store *owner = leased_store_open(set, (Lease){1, .term = 1, .holder = 1});
    put_row(owner, KEY, "one");
    store_maintain(owner);
    await_replay();
    database_sql(standby, "select pg_wal_replay_pause()");
    database_await(standby, "select pg_get_wal_replay_pause_state() = 'paused'");
    put_row(owner, KEY, "two");
    store_maintain(owner);

    assert_string_equal(
        row_by_ticket(set, 1, FROM_NEARBY, fetched_ticket(set, 1, FROM_NEARBY), KEY), "one");
    assert_string_equal(row_by_ticket(set, 1, FROM_NEARBY, leased_store_ticket(owner, NULL), KEY),
                        "two");
    ReplicaList replicas = replica_set_survey(set, test_arena());
    assert_int_equal(replicas.items[0].role, REPLICA_UNREACHABLE);
    assert_int_equal(replicas.items[1].role, REPLICA_STANDBY);
    assert_slice(replicas.items[1].region, "West");
    assert_true(replicas.items[1].lag_bytes > 0);
    assert_int_equal(replicas.items[2].role, REPLICA_PRIMARY);

    database_sql(standby, "select pg_wal_replay_resume()");
    await_replay();
    assert_string_equal(
        row_by_ticket(set, 1, FROM_NEARBY, fetched_ticket(set, 1, FROM_NEARBY), KEY), "two");
    store_close(owner);
}

/* The old primary goes on calling itself one, as it would until Patroni has stopped it. */
static void writes_follow_a_promotion(void **state) {
    (void)state;
    Store *kept = leased_store_open(set, (Lease){2, .term = 1, .holder = 1});
    Store *behind = leased_store_open(set, (Lease){3, .term = 1, .holder = 1});
    put_row(kept, KEY, "one");
    put_row(behind, KEY, "one");
    await_replay();
    assert_string_equal(database_sql(standby, "select pg_promote()"), "t");
    put_row(behind, KEY, "acknowledged without a quorum");
    database_configure(primary, "synchronous_standby_names", "nobody");

    assert_int_equal(try_put_row(kept, KEY, "two"), STATUS_TIMEOUT);
    assert_string_equal(row_or_status(kept, NULL, KEY), "one");
    put_row(kept, KEY, "three");
    assert_string_equal(
        database_sql(standby, "select count(*) from orrery.rows where value = 'three'"), "1");

    /* A failover that lost data is not papered over. */
    assert_string_equal(row_or_status(behind, NULL, KEY), "500");
    assert_int_equal(try_put_row(behind, KEY, "three"), STATUS_INTERNAL);
    store_close(kept);
    store_close(behind);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_standby_serves_only_what_it_has_reached),
        cmocka_unit_test(writes_follow_a_promotion),
    };
    return cmocka_run_group_tests(tests, start, stop);
}
