/* Gets, which the cache may answer, must agree with scans, which it never does. */
#include <pthread.h>
#include <stdatomic.h>

#include "base/random.h"
#include "store/hot_rows.h"
#include "store/rocks.h"
#include "support/check.h"

enum { THREADS = 4, TURNS = 4000, FAMILIES = 2, KEYS = 6 };

static bool is_cached(HotRows *rows, uint64_t epoch, const char *expected) {
    Slice value;
    return hot_rows_get(rows, epoch, SLICE("key"), test_arena(), &value) &&
           slice_is(value, expected);
}

static StoreBatch put_of(const char *value) {
    StoreBatch batch = {test_arena()};
    store_put(&batch, SLICE("key"), slice_of(value));
    return batch;
}

static void follows_a_commit_for_newer_readers_only(void **state) {
    (void)state;
    HotRows *rows = hot_rows_open(MB);
    hot_rows_offer(rows, 0, SLICE("key"), SLICE("old"));
    assert_true(is_cached(rows, 0, "old"));

    StoreBatch batch = put_of("new");
    hot_rows_begin_commit(rows, &batch);
    assert_false(is_cached(rows, 0, "old"));
    hot_rows_end_commit(rows, &batch, true);
    hot_rows_offer(rows, 0, SLICE("key"), SLICE("old"));
    assert_true(is_cached(rows, hot_rows_epoch(rows), "new"));
    assert_false(is_cached(rows, 0, "new"));
    hot_rows_close(rows);
}

static void forgets_a_row_whose_value_is_in_doubt(void **state) {
    (void)state;
    for (int overlapping = 0; overlapping < 2; overlapping++) {
        HotRows *rows = hot_rows_open(MB);
        hot_rows_offer(rows, 0, SLICE("key"), SLICE("old"));
        StoreBatch first = put_of("new"), second = put_of("new");
        hot_rows_begin_commit(rows, &first);
        if (overlapping) {
            hot_rows_begin_commit(rows, &second);
            hot_rows_end_commit(rows, &second, true);
        }
        hot_rows_end_commit(rows, &first, overlapping);
        uint64_t epoch = hot_rows_epoch(rows);
        assert_false(is_cached(rows, epoch, "old") || is_cached(rows, epoch, "new"));
        hot_rows_close(rows);
    }
}

typedef struct {
    Store *store;
    atomic_uint seeds, faults;
} Race;

static Slice any_key(Arena *arena, Random *random) {
    return arena_printf(arena, "family %d, %d", (int)random_below(random, FAMILIES),
                        (int)random_below(random, KEYS));
}

static bool commit_some(Store *store, Arena *arena, Random *random) {
    StoreBatch batch = {arena};
    for (uint64_t left = 1 + random_below(random, 3); left; left--) {
        Slice key = any_key(arena, random), other = any_key(arena, random);
        uint64_t kind = random_below(random, 16);
        if (kind == 0 && slice_compare(key, other) < 0)
            store_drop(&batch, (StoreSpan){key, other});
        else if (kind == 1)
            store_delete(&batch, key);
        else
            store_put(&batch, key, arena_printf(arena, "%u", (unsigned)random_next(random)));
    }
    return store_commit(store, &batch, STORE_LAZY, &(Error){0});
}

static bool get_agrees(Store *store, const StoreSnapshot *snapshot, Slice key, Arena *arena) {
    Slice got, found, scanned;
    if (!store_get(store, snapshot, key, arena, &got, &(Error){0}))
        return false;
    StoreScan *scan = store_scan_open(store, snapshot, store_span_of(arena, key), STORE_FORWARD);
    bool agrees = store_scan_next(scan, &found, &scanned) ? slice_equal(got, scanned) : !got.data;
    return store_scan_close(scan, NULL) && agrees;
}

static void *take_turns(void *context) {
    Race *race = context;
    Random random = {race->seeds++};
    Arena arena = {0};
    StoreSnapshot *snapshot = store_snapshot_open(race->store);
    for (int turn = 0; turn < TURNS; turn++) {
        arena_reset(&arena);
        if (random_below(&random, 8) == 0)
            race->faults += !commit_some(race->store, &arena, &random);
        if (random_below(&random, 4) == 0) {
            store_snapshot_close(race->store, snapshot);
            snapshot = store_snapshot_open(race->store);
        }
        race->faults += !get_agrees(race->store, snapshot, any_key(&arena, &random), &arena);
    }
    store_snapshot_close(race->store, snapshot);
    arena_free(&arena);
    return NULL;
}

static void agrees_with_the_store_under_concurrent_commits(void **state) {
    (void)state;
    /* One bucket for all keys, and many. */
    static const size_t sizes[] = {32 * KB, 32 * MB};
    for (size_t size = 0; size < COUNT_OF(sizes); size++) {
        Race race = {rocks_open(&(RocksOptions){.cache_bytes = sizes[size]}, &(Error){0})};
        pthread_t threads[THREADS];
        for (size_t i = 0; i < THREADS; i++)
            assert_int_equal(pthread_create(&threads[i], NULL, take_turns, &race), 0);
        for (size_t i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
        store_close(race.store);
        assert_int_equal(race.faults, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(follows_a_commit_for_newer_readers_only),
        cmocka_unit_test(forgets_a_row_whose_value_is_in_doubt),
        cmocka_unit_test(agrees_with_the_store_under_concurrent_commits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
