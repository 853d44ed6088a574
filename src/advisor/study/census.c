/* Counts every candidate's keys in one pass. The sample has told which keys are the largest. */
#include "advisor/study/study.h"
#include "json/build.h"
#include "json/text.h"

uint64_t *key_hashes(const Study *study, const KeyRecipe *key, size_t levels, Arena *arena) {
    uint64_t *hashes = ARENA_ARRAY(arena, uint64_t, study->sample.count);
    for (size_t i = 0; i < study->sample.count; i++)
        for (size_t level = 0; level < levels; level++)
            hashes[i] =
                hash_chain(hashes[i], hash_value(key_level_value(arena, &key->levels[level],
                                                                 study->sample.items[i].body)));
    return hashes;
}

Json key_shown(const KeyRecipe *key, Json item, Arena *arena) {
    Json values[KEY_PATHS_MAX];
    for (size_t i = 0; i < key->level_count; i++) {
        values[i] = key_level_value(arena, &key->levels[i], item);
        if (!json_is_defined(values[i]))
            values[i] = json_empty_object();
    }
    return json_array(arena, values, key->level_count);
}

/* Candidates share levels, so each is worked out once for an item. */
typedef struct {
    const KeyLevel *level;
    uint64_t hash;
    double added_bytes;
    bool missing, too_long;
} LevelValue;

typedef struct {
    size_t levels[KEY_PATHS_MAX]; /* In Census.values. */
    Distinct keys, identities;
} Tally;

typedef struct {
    Study *study;
    LIST(LevelValue) values;
    Tally *tallies;
    Arena scratch;
} Census;

static bool levels_equal(const KeyLevel *a, const KeyLevel *b) {
    bool equal = a->part_count == b->part_count;
    for (size_t i = 0; equal && i < a->part_count; i++)
        equal = a->parts[i].kind == b->parts[i].kind &&
                a->parts[i].buckets == b->parts[i].buckets &&
                json_path_equal(&a->parts[i].path, &b->parts[i].path);
    return equal;
}

static size_t share_level(Census *census, const KeyLevel *level) {
    for (size_t i = 0; i < census->values.count; i++)
        if (levels_equal(census->values.items[i].level, level))
            return i;
    LIST_PUSH(census->study->arena, &census->values, (LevelValue){level});
    return census->values.count - 1;
}

static void nominate_largest(const Study *study, Candidate *candidate) {
    Arena scratch = {0};
    const Sample *sample = &study->sample;
    uint64_t *hashes = key_hashes(study, &candidate->key, candidate->key.level_count, &scratch);
    Groups keys = groups_make(&scratch, hashes, sample->count);
    double *bytes = ARENA_ARRAY(&scratch, double, keys.count);
    for (size_t i = 0; i < sample->count; i++)
        bytes[keys.of[i]] += (double)sample->items[i].size;
    while (candidate->largest_count < MIN_OF(keys.count, LARGEST_KEYS)) {
        size_t top = 0;
        for (size_t i = 1; i < keys.count; i++)
            top = bytes[i] > bytes[top] ? i : top;
        bytes[top] = 0;
        candidate->largest[candidate->largest_count++] = (HeavyKey){
            key_shown(&candidate->key, sample->items[keys.first[top]].body, study->arena),
            hashes[keys.first[top]]};
    }
    arena_free(&scratch);
}

static size_t synthetic_size(Json value) {
    return json_is_defined(value) ? SYNTHETIC_OVERHEAD + json_text_size(value) : 0;
}

static void count_key(const Census *census, Candidate *candidate, Tally *tally, uint64_t id,
                      double size) {
    uint64_t hash = 0;
    bool missing = false, too_long = false;
    for (size_t i = 0; i < candidate->key.level_count; i++) {
        const LevelValue *value = &census->values.items[tally->levels[i]];
        hash = hash_chain(hash, value->hash);
        size += value->added_bytes;
        missing |= value->missing;
        too_long |= value->too_long;
    }
    candidate->bytes += size;
    candidate->missing += missing;
    candidate->too_long += too_long;
    distinct_add(&tally->keys, hash);
    distinct_add(&tally->identities, hash_chain(hash, id));
    for (size_t i = 0; i < candidate->largest_count; i++)
        if (candidate->largest[i].hash == hash) {
            candidate->largest[i].items++;
            candidate->largest[i].bytes += size;
        }
}

static bool count_item(void *context, Json item, Error *error) {
    (void)error;
    Census *census = context;
    Study *study = census->study;
    arena_reset(&census->scratch);
    double size = (double)json_text_size(item);
    double replaced = (double)synthetic_size(json_field(item, SYNTHETIC_PROPERTY));
    LIST_EACH (shared, &census->values) {
        Json value = key_level_value(&census->scratch, shared->level, item);
        shared->hash = hash_value(value);
        shared->missing = !json_is_given(value);
        shared->too_long = json_text(value).size > KEY_VALUE_BYTES_MAX;
        if (key_level_is_synthetic(shared->level))
            shared->added_bytes = (double)synthetic_size(value) - replaced;
    }
    uint64_t id = hash_value(json_field(item, "id"));
    for (size_t i = 0; i < study->candidates.count; i++)
        count_key(census, &study->candidates.items[i], &census->tallies[i], id, size);
    study->counted++;
    study->counted_bytes += size;
    return true;
}

bool census_take(Study *study, const AdviceSource *source, Error *error) {
    Census census = {study, .tallies = ARENA_ARRAY(study->arena, Tally, study->candidates.count)};
    for (size_t i = 0; i < study->candidates.count; i++) {
        Candidate *candidate = &study->candidates.items[i];
        nominate_largest(study, candidate);
        for (size_t level = 0; level < candidate->key.level_count; level++)
            census.tallies[i].levels[level] = share_level(&census, &candidate->key.levels[level]);
    }
    bool ok = true, reads_again = study->sample.count < study->sample.seen && !source->population;
    if (reads_again)
        ok = source->each(source->context, count_item, &census, error);
    for (size_t i = 0; !reads_again && i < study->sample.count; i++)
        count_item(&census, study->sample.items[i].body, error);
    for (size_t i = 0; i < study->candidates.count; i++) {
        Candidate *candidate = &study->candidates.items[i];
        Tally *tally = &census.tallies[i];
        candidate->logical_partitions = MIN_OF(distinct_count(&tally->keys), study->counted);
        candidate->collisions = distinct_repeats(&tally->identities);
        distinct_free(&tally->keys);
        distinct_free(&tally->identities);
    }
    arena_free(&census.scratch);
    if (reads_again)
        study->population = study->counted;
    if (!study->options->items)
        study->items = study->population;
    return ok && (study->counted ||
                  error_bad_request(error, "The items were gone when they were read again."));
}
