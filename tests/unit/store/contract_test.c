/* What every store promises, checked in memory and on disk. */
#include <ftw.h>
#include <stdio.h>

#include "store/rocks.h"
#include "support/check.h"

static Error error;
static char directory[64];

static Store *open_on_disk(void) {
    return rocks_open(&(RocksOptions){.directory = directory}, &error);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static int start_in_memory(void **state) {
    directory[0] = '\0';
    return !(*state = rocks_open(&(RocksOptions){0}, &error));
}

static int start_on_disk(void **state) {
    snprintf(directory, sizeof directory, "/tmp/orrery-test-XXXXXX");
    return !mkdtemp(directory) || !(*state = open_on_disk());
}

static int stop(void **state) {
    store_close(*state);
    return directory[0] ? nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS) : 0;
}

/* Each letter of `keys` becomes a row that holds `value`. */
static void put_letters(Store *store, const char *keys, const char *value) {
    StoreBatch batch = {test_arena()};
    for (; *keys; keys++)
        store_put(&batch, slice_make(keys, 1), slice_of(value));
    assert_ok(store_commit(store, &batch, STORE_SYNCED, &error), &error);
}

static Slice get(Store *store, const StoreSnapshot *snapshot, const char *key) {
    Slice value;
    assert_ok(store_get(store, snapshot, slice_of(key), test_arena(), &value, &error), &error);
    return value;
}

/* The keys from "b" up to "f". */
static const char *scan(Store *store, const StoreSnapshot *snapshot, StoreDirection direction,
                        const char *from) {
    StoreScan *rows =
        store_scan_open(store, snapshot, (StoreSpan){SLICE("b"), SLICE("f")}, direction);
    if (from)
        store_scan_seek(rows, slice_of(from));
    Buffer keys = buffer_in(test_arena());
    Slice key, value;
    while (store_scan_next(rows, &key, &value))
        buffer_add(&keys, key);
    assert_false(store_scan_next(rows, &key, &value));
    assert_ok(store_scan_close(rows, &error), &error);
    return buffer_text(&keys);
}

static void an_empty_value_is_not_absence(void **state) {
    put_letters(*state, "a", "");
    assert_non_null(get(*state, NULL, "a").data);
    assert_null(get(*state, NULL, "b").data);
}

static void scans_keep_to_their_span(void **state) {
    put_letters(*state, "abcefg", "1");
    assert_string_equal(scan(*state, NULL, STORE_FORWARD, NULL), "bce");
    assert_string_equal(scan(*state, NULL, STORE_FORWARD, "a"), "bce");
    assert_string_equal(scan(*state, NULL, STORE_FORWARD, "d"), "e");
    assert_string_equal(scan(*state, NULL, STORE_FORWARD, "g"), "");
    assert_string_equal(scan(*state, NULL, STORE_BACKWARD, NULL), "ecb");
    assert_string_equal(scan(*state, NULL, STORE_BACKWARD, "g"), "ecb");
    assert_string_equal(scan(*state, NULL, STORE_BACKWARD, "c"), "cb");
    assert_string_equal(scan(*state, NULL, STORE_BACKWARD, "a"), "");
}

static void a_snapshot_hides_later_edits(void **state) {
    put_letters(*state, "bcde", "old");
    StoreSnapshot *snapshot = store_snapshot_open(*state);
    StoreBatch batch = {test_arena()};
    store_drop(&batch, (StoreSpan){SLICE("b"), SLICE("d")});
    store_put(&batch, SLICE("c"), SLICE("new"));
    store_delete(&batch, SLICE("e"));
    assert_ok(store_commit(*state, &batch, STORE_LAZY, &error), &error);

    assert_string_equal(scan(*state, NULL, STORE_FORWARD, NULL), "cd");
    assert_slice(get(*state, NULL, "c"), "new");
    assert_string_equal(scan(*state, snapshot, STORE_FORWARD, NULL), "bcde");
    assert_slice(get(*state, snapshot, "c"), "old");
    store_snapshot_close(*state, snapshot);
}

static void rows_outlive_a_restart(void **state) {
    put_letters(*state, "bc", "1");
    store_close(*state);
    assert_ok(*state = open_on_disk(), &error);
    assert_string_equal(scan(*state, NULL, STORE_FORWARD, NULL), "bc");
}

static void a_directory_has_one_user(void **state) {
    (void)state;
    assert_null(open_on_disk());
    assert_mentions(error.message, "in use by another Orrery server");
}

static void an_unknown_format_is_refused(void **state) {
    put_letters(*state, "b", "1");
    store_close(*state);
    const char *path = arena_printf(test_arena(), "%s/FORMAT", directory).data;
    FILE *format = fopen(path, "w");
    fputs("orrery 99\n", format);
    fclose(format);
    assert_null(*state = open_on_disk());
    assert_mentions(error.message, "format version 'orrery 99'");

    remove(path);
    assert_null(*state = open_on_disk());
    assert_mentions(error.message, "no FORMAT file");
}

#define ON_DISK(test) cmocka_unit_test_setup_teardown(test, start_on_disk, stop)
#define ON_BOTH(test) cmocka_unit_test_setup_teardown(test, start_in_memory, stop), ON_DISK(test)

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH(an_empty_value_is_not_absence), ON_BOTH(scans_keep_to_their_span),
        ON_BOTH(a_snapshot_hides_later_edits),  ON_DISK(rows_outlive_a_restart),
        ON_DISK(a_directory_has_one_user),      ON_DISK(an_unknown_format_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
