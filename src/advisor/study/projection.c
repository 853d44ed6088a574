/* From the keys that were counted to those that there will be. */
#include <math.h>
#include <stdlib.h>

#include "advisor/study/study.h"

static void find_growth(const Study *study, Candidate *candidate, const Groups *keys) {
    size_t parts = 0;
    bool declared = false;
    KEY_EACH_PART (part, &candidate->key) {
        const Property *property = property_at(study, &part->path);
        parts++;
        if (!property || part->kind == PART_HASH)
            continue;
        declared |= property->declared;
        candidate->grows |= property->grows;
        candidate->has_time |= property == study->clock && property->grows;
    }
    /* Each part may have few values while their combinations are far from used up. */
    candidate->grows |= parts > 1 && !declared && keys->singles * 5 >= study->sample.count;
}

/* Haas and Stokes's estimate of the values in a population, from a sample of it. */
static double unseen_factor(const Study *study, const Groups *keys) {
    double singles = (double)keys->singles;
    return study->counted /
           (study->counted - singles + singles * study->counted / study->population);
}

/* How many times faster than the data's own pace the workload writes. That fills each time bucket
 * further, where otherwise more data only means more buckets. */
static double haste(const Study *study) {
    return fmax(1, study->creates_per_s * study->clock_span_s / study->population);
}

static bool keeps_share(const Candidate *candidate, double its_items, double items, double keys) {
    return !candidate->has_time && value_keeps_share(its_items, items, keys);
}

double candidate_copies(const Study *study, const Candidate *candidate, double sampled_items) {
    return keeps_share(candidate, sampled_items, (double)study->sample.count,
                       candidate->sampled_keys)
               ? 1
               : fmax(1, candidate->logical_partitions / candidate->sampled_keys);
}

static int compare_largest(const void *a, const void *b) {
    return ORDER_OF(((const HeavyKey *)b)->bytes, ((const HeavyKey *)a)->bytes);
}

static void find_time_to_limit(const Study *study, Candidate *candidate, double counted_keys) {
    const HeavyKey *top = candidate->largest;
    double room =
        (double)study->options->logical_limit - top->bytes * study->population / study->counted;
    double bytes_per_s = study->creates_per_s * top->bytes / study->counted;
    bool fills =
        !candidate->grows || keeps_share(candidate, top->items, study->counted, counted_keys);
    candidate->seconds_to_limit = fills && bytes_per_s ? fmax(0, room) / bytes_per_s : INFINITY;
}

void candidate_project(const Study *study, Candidate *candidate, const Groups *keys) {
    find_growth(study, candidate, keys);
    double counted_keys = candidate->logical_partitions, scale = study->items / study->counted;
    double growth = study->items / study->population, spread = unseen_factor(study, keys);
    if (candidate->grows)
        spread *= candidate->has_time ? growth / fmin(fmax(growth, 1), haste(study)) : growth;
    candidate->sampled_keys = (double)keys->count;
    candidate->logical_partitions = fmax(1, round(fmin(counted_keys * spread, study->items)));
    qsort(candidate->largest, candidate->largest_count, sizeof(HeavyKey), compare_largest);
    find_time_to_limit(study, candidate, counted_keys);
    for (size_t i = 0; i < candidate->largest_count; i++) {
        HeavyKey *key = &candidate->largest[i];
        double factor = keeps_share(candidate, key->items, study->counted, counted_keys)
                            ? scale
                            : scale / spread;
        key->items = round(key->items * factor);
        key->bytes = round(key->bytes * factor);
    }
    qsort(candidate->largest, candidate->largest_count, sizeof(HeavyKey), compare_largest);
    candidate->bytes = round(candidate->bytes * scale);
    candidate->missing = ceil(candidate->missing * scale);
    candidate->too_long = ceil(candidate->too_long * scale);
    candidate->collisions = ceil(candidate->collisions * scale);
    candidate->overflows = candidate->largest[0].bytes > (double)study->options->logical_limit;
}
