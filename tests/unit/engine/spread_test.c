#include "engine/cluster/spread.h"

#include "base/random.h"
#include "support/check.h"

enum { SEEDS = 300, THINGS_MAX = 120, PLACES_MAX = 9 };

typedef struct {
    Spreadable things[THINGS_MAX];
    size_t count, places;
} Scene;

static Scene random_scene(uint64_t seed) {
    Random random = {seed};
    Scene scene = {.count = 1 + random_below(&random, THINGS_MAX)};
    scene.places = 1 + random_below(&random, PLACES_MAX - 1);
    for (size_t i = 0, group = 0; i < scene.count; i++) {
        group += random_below(&random, 1 + seed % 20) == 0;
        size_t place = random_below(&random, scene.places + 1);
        scene.things[i] = (Spreadable){group, place < scene.places ? place : PLACE_NONE};
    }
    return scene;
}

/* Gives how many things moved. */
static size_t spread_scene(Scene *scene) {
    Scene before = *scene;
    Arena arena = {0};
    spread(scene->things, scene->count, scene->places, &arena);
    arena_free(&arena);
    size_t moved = 0;
    for (size_t i = 0; i < scene->count; i++)
        moved += scene->things[i].place != before.things[i].place;
    return moved;
}

/* Between the fullest place and the emptiest, in one group or, with SIZE_MAX, in all. */
static size_t gap(const Scene *scene, size_t group) {
    size_t loads[PLACES_MAX] = {0}, least = SIZE_MAX, most = 0;
    for (size_t i = 0; i < scene->count; i++) {
        assert_true(scene->things[i].place < scene->places);
        loads[scene->things[i].place] += group == SIZE_MAX || scene->things[i].group == group;
    }
    for (size_t i = 0; i < scene->places; i++) {
        least = MIN_OF(least, loads[i]);
        most = MAX_OF(most, loads[i]);
    }
    return most - least;
}

static void groups_and_totals_are_level(void **state) {
    (void)state;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        Scene scene = random_scene(seed);
        spread_scene(&scene);
        for (size_t i = 0; i < scene.count; i++)
            assert_in_range(gap(&scene, scene.things[i].group), 0, 1);
        assert_in_range(gap(&scene, SIZE_MAX), 0, 1);
    }
}

static void what_is_spread_stays(void **state) {
    (void)state;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        Scene scene = random_scene(seed);
        spread_scene(&scene);
        assert_int_equal(spread_scene(&scene), 0);
    }
}

static void a_new_place_takes_only_its_share(void **state) {
    (void)state;
    Scene scene = {.count = THINGS_MAX, .places = 5};
    for (size_t i = 0; i < scene.count; i++)
        scene.things[i] = (Spreadable){i / 30, i % scene.places};
    scene.places++;
    assert_int_equal(spread_scene(&scene), THINGS_MAX / 6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(groups_and_totals_are_level),
        cmocka_unit_test(what_is_spread_stays),
        cmocka_unit_test(a_new_place_takes_only_its_share),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
