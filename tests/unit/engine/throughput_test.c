#include "engine/throughput.h"

#include "support/check.h"

#define MANUAL(ru) ((Throughput){THROUGHPUT_MANUAL, ru})
#define AUTOSCALE(ru) ((Throughput){THROUGHPUT_AUTOSCALE, ru})

typedef struct {
    const char *name;
    ThroughputUse use;
    double manual, autoscale;
} Minimum;

static const Minimum minimums[] = {
    {"a new container", {0}, 400, 1000},
    {"stored data", {.stored_bytes = 650 * GB}, 700, 7000},
    {"the highest ever set", {.highest_ru = 70000}, 700, 7000},
    {"25 containers", {.shared = true, .sharing_containers = 25}, 400, 1000},
    {"30 containers", {.shared = true, .sharing_containers = 30}, 900, 6000},
    {"the older rule",
     {.shared = true, .sharing_containers = 3, .older_shared_minimum = true},
     1200,
     2000},
    {"the older rule is for databases", {.older_shared_minimum = true}, 400, 1000},
};

static void check_minimum(void **state) {
    const Minimum *row = *state;
    Error error;
    assert_int_equal(throughput_minimum(THROUGHPUT_MANUAL, &row->use), row->manual);
    assert_int_equal(throughput_minimum(THROUGHPUT_AUTOSCALE, &row->use), row->autoscale);
    assert_ok(throughput_check(MANUAL(row->manual), &row->use, &error), &error);
    assert_false(throughput_check(MANUAL(row->manual - 100), &row->use, &error));
}

typedef struct {
    const char *name;
    Throughput wanted;
    ThroughputUse use;
    const char *message;
} Refusal;

static const Refusal refusals[] = {
    {"off its step", {THROUGHPUT_MANUAL, 450}, {0}, "from 400 to 1000000 in steps of 100"},
    {"off the autoscale step", {THROUGHPUT_AUTOSCALE, 1500}, {0}, "steps of 1000"},
    {"too high", {THROUGHPUT_MANUAL, 1000100}, {0}, "to 1000000"},
    {"under an old peak", {THROUGHPUT_MANUAL, 400}, {.highest_ru = 1e5}, "highest value ever"},
    {"more than one range", {THROUGHPUT_MANUAL, 10100}, {.fixed = true}, "never splits"},
};

static void check_refusal(void **state) {
    const Refusal *row = *state;
    Error error;
    assert_false(throughput_check(row->wanted, &row->use, &error));
    assert_int_equal(error.status, STATUS_BAD_REQUEST);
    assert_mentions(error.message, row->message);
}

static void migration_picks_the_value(void **state) {
    (void)state;
    ThroughputUse use = {0};
    assert_int_equal(throughput_migrated(MANUAL(400), &use).mode, THROUGHPUT_AUTOSCALE);
    assert_int_equal(throughput_migrated(MANUAL(400), &use).ru, 1000);
    assert_int_equal(throughput_migrated(MANUAL(4400), &use).ru, 4000);
    assert_int_equal(throughput_migrated(AUTOSCALE(4000), &use).mode, THROUGHPUT_MANUAL);
    assert_int_equal(throughput_migrated(AUTOSCALE(4000), &use).ru, 4000);
    use.highest_ru = 50000;
    assert_int_equal(throughput_migrated(MANUAL(500), &use).ru, 5000);
}

static void throughput_decides_the_ranges(void **state) {
    (void)state;
    assert_int_equal(throughput_ranges_at_creation(MANUAL(6000), false), 1);
    assert_int_equal(throughput_ranges_at_creation(MANUAL(7000), false), 2);
    assert_int_equal(throughput_ranges_at_creation(MANUAL(7000), true), 1);
    assert_int_equal(throughput_ranges_at_creation(AUTOSCALE(20000), false), 2);
    assert_int_equal(throughput_ranges_at_creation((Throughput){0}, false), 1);
    assert_int_equal(throughput_ranges_needed(MANUAL(20100)), 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(migration_picks_the_value),
        cmocka_unit_test(throughput_decides_the_ranges),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) + RUN_TABLE(minimums, check_minimum) +
           RUN_TABLE(refusals, check_refusal);
}
