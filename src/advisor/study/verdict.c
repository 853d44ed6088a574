/* Turns a candidate's figures into a verdict, its reasons, and a place in the ranking. */
#include <math.h>

#include "advisor/study/study.h"
#include "base/human.h"
#include "engine/throughput.h"
#include "json/text.h"

enum { FEW_KEYS = 200, ENOUGH_KEYS = 2000, SHOWN_KEY_SIZE = 60 };

#define YEAR_S (365.25 * 86400)

typedef struct {
    const Study *study;
    Candidate *candidate;
    Arena *arena;
    SliceList findings[VERDICT_FAILS + 1];
} Judge;

#define find(judge, verdict, ...)                                                                  \
    LIST_PUSH((judge)->arena, &(judge)->findings[verdict],                                         \
              arena_printf((judge)->arena, __VA_ARGS__))

static const char *shown(Arena *arena, Json value) {
    if (json_count(value) == 1)
        value = json_at(value, 0);
    if (value.type == JSON_OBJECT)
        return "(missing)";
    Slice text = json_to_text(arena, value);
    size_t size = SHOWN_KEY_SIZE;
    if (text.size <= size)
        return text.data;
    while (((uint8_t)text.data[size] & 0xC0) == 0x80)
        size--;
    return arena_printf(arena, "%.*s...", (int)size, text.data).data;
}

static void judge_size(Judge *judge) {
    const Candidate *c = judge->candidate;
    Arena *arena = judge->arena;
    double limit = (double)judge->study->options->logical_limit, largest = c->largest[0].bytes;
    const char *key = shown(arena, c->largest[0].value);
    if (c->overflows)
        find(judge, VERDICT_FAILS, "Overflows: %s would hold %s, and a key's limit is %s.", key,
             human_size(arena, largest), human_size(arena, limit));
    else if (largest > limit / 2)
        find(judge, VERDICT_POOR, "Near the limit: %s would hold %s of the %s that a key may.", key,
             human_size(arena, largest), human_size(arena, limit));
    if (c->seconds_to_limit > 0 && c->seconds_to_limit < 5 * YEAR_S)
        find(judge, c->seconds_to_limit < YEAR_S ? VERDICT_POOR : VERDICT_FAIR,
             "Fills up: at this write rate, %s reaches %s in %s.", key, human_size(arena, limit),
             human_duration(arena, c->seconds_to_limit));
}

static void judge_spread(Judge *judge) {
    const Candidate *c = judge->candidate;
    Arena *arena = judge->arena;
    double share = c->largest[0].bytes / c->bytes;
    if (!c->grows && c->logical_partitions < ENOUGH_KEYS)
        find(judge, c->logical_partitions < FEW_KEYS ? VERDICT_POOR : VERDICT_FAIR,
             "Caps scale-out: it has %s %s, and the largest is full when the container holds %s.",
             judge->study->counted < judge->study->population ? "about" : "only",
             human_counted(arena, c->logical_partitions, "value"),
             human_size(arena, (double)judge->study->options->logical_limit / share));
    if (share >= 0.05 && share * c->logical_partitions >= 5)
        find(judge, VERDICT_FAIR, "Skewed: %s holds %s of the data.",
             shown(arena, c->largest[0].value), human_share(arena, share));
}

static void judge_items(Judge *judge) {
    const Candidate *c = judge->candidate;
    Arena *arena = judge->arena;
    double missing = fmin(1, c->missing / judge->study->items);
    if (c->collisions)
        find(judge, VERDICT_FAILS, "Collides: %s would have the key and id of another.",
             human_counted(arena, c->collisions, "item"));
    if (c->too_long)
        find(judge, VERDICT_FAILS, "Too long: the value is over %d bytes in %s.",
             KEY_VALUE_BYTES_MAX, human_counted(arena, c->too_long, "item"));
    if (missing)
        find(judge,
             missing == 1     ? VERDICT_FAILS
             : missing >= 0.1 ? VERDICT_POOR
                              : VERDICT_FAIR,
             "Missing or null in %s of the items.", human_share(arena, missing));
    KEY_EACH_PART (part, &c->key) {
        const Property *property = property_at(judge->study, &part->path);
        if (property && property->is_measurement && !property->asked)
            find(judge, VERDICT_POOR, "%s looks like a measurement, which requests seldom know.",
                 property->text);
        if (!property || !key_part_is_time(part))
            continue;
        size_t untimed = property->present - items_with_part(judge->study, part);
        double share = (double)untimed / (double)judge->study->sample.count;
        if (untimed)
            find(judge, share >= 0.1 ? VERDICT_POOR : VERDICT_FAIR,
                 "%s is neither an ISO 8601 date nor a Unix time in %s of the items.",
                 property->text, human_share(arena, share));
    }
}

static const char *write_peak(const Judge *judge) {
    const Candidate *c = judge->candidate;
    Arena *arena = judge->arena;
    const char *share = human_share(arena, c->peak_write_share);
    if (c->follows_clock)
        return arena_printf(arena, "the key of the moment takes %s of the writes", share).data;
    double usual = c->largest[0].items / judge->study->items;
    Slice text = arena_printf(arena, "%s takes %s of the writes", shown(arena, c->peak_key), share);
    if (judge->study->period_count == 1 || c->peak_write_share < 1.25 * usual)
        return text.data;
    return arena_printf(arena, "%s in its season, around %s", text.data,
                        shown(arena, period_start(judge->study, c->peak_period)))
        .data;
}

static void judge_heat(Judge *judge) {
    Candidate *c = judge->candidate;
    const Study *study = judge->study;
    Arena *arena = judge->arena;
    bool has_rates = study->options->workload.count;
    bool bunched = c->peak_write_share >= 0.25 && c->peak_write_share * study->items >= 20 &&
                   (study->writes_per_s || !has_rates);
    const char *cause = bunched ? arena_printf(arena, ": %s", write_peak(judge)).data : "";
    double mean_ru = c->used_ru / (double)c->partition_count;
    c->hot = true;
    if (c->hottest_key_ru > RANGE_RU_MAX)
        find(judge, VERDICT_FAILS, "Runs hot%s. One key needs %s RU/s, and can have %s.", cause,
             human_count(arena, c->hottest_key_ru), human_count(arena, RANGE_RU_MAX));
    else if (c->hottest_partition_ru > RANGE_RU_MAX && c->fanned_out &&
             c->hottest_partition_ru < 2 * mean_ru)
        find(judge, VERDICT_FAILS,
             "Fans out: %s of reads and queries go to every partition, which needs %s RU/s and can "
             "have %s.",
             human_share(arena, c->fanned_out), human_count(arena, c->hottest_partition_ru),
             human_count(arena, RANGE_RU_MAX));
    else if (c->hottest_partition_ru > RANGE_RU_MAX)
        find(judge, VERDICT_FAILS, "Runs hot%s. One partition needs %s RU/s, and can have %s.",
             cause, human_count(arena, c->hottest_partition_ru), human_count(arena, RANGE_RU_MAX));
    else if (c->hottest_partition_ru > 2 * mean_ru && c->hottest_partition_ru > RANGE_RU_MAX / 10.0)
        find(judge, VERDICT_POOR, "Runs hot%s. It takes %s RU/s to serve %s.", cause,
             human_count(arena, c->provision_ru), human_count(arena, c->used_ru));
    else if (bunched && !has_rates && c->peak_write_share >= 0.5)
        find(judge, VERDICT_POOR, "Runs hot%s.", cause);
    else
        c->hot = false;
    if (bunched && !c->hot)
        find(judge, c->peak_write_share >= 0.5 ? VERDICT_POOR : VERDICT_FAIR,
             "Caps writes at %s a second%s.",
             human_count(arena, RANGE_RU_MAX / study->verb_ru[ITEM_CREATE] / c->peak_write_share),
             cause);
}

static void judge_requests(Judge *judge) {
    const Candidate *c = judge->candidate;
    Arena *arena = judge->arena;
    double several = 1 - c->single_partition;
    if (c->crossing)
        find(judge, VERDICT_FAILS, "Breaks transactions: %s of them would cross partitions.",
             human_share(arena, c->crossing));
    if (c->fanned_out >= 0.1)
        find(judge, c->fanned_out > 0.5 ? VERDICT_POOR : VERDICT_FAIR,
             "Fans out: %s of reads and queries go to every partition.",
             human_share(arena, c->fanned_out));
    else if (several >= 0.1)
        find(judge, VERDICT_FAIR, "%s of reads and queries must ask for several keys.",
             human_share(arena, several));
}

static void praise(Judge *judge) {
    const Candidate *c = judge->candidate;
    Arena *arena = judge->arena;
    const char *routing = "";
    if (judge->study->lookups.count)
        routing = arena_printf(arena, ", and %s of reads and queries go to one %s",
                               human_share(arena, c->single_partition),
                               c->key.level_count > 1 ? "key or prefix" : "partition")
                      .data;
    find(judge, VERDICT_GOOD, "Spreads over %s of at most %s%s.",
         human_counted(arena, c->logical_partitions, "key"), human_size(arena, c->largest[0].bytes),
         routing);
}

/* Orders keys of one verdict. A doubling of the cost counts 1. */
static double penalty(const Study *study, const Candidate *c) {
    double effort = key_recipe_is_synthetic(&c->key) ? 0.3 : c->key.level_count > 1 ? 0.15 : 0;
    double lumpiness = fmax(0, log10(1000 * c->largest[0].bytes / c->bytes));
    return log2(1 + c->hottest_partition_ru * (double)c->partition_count) +
           2 * (1 - c->single_partition) + 2 * c->fanned_out + 4 * c->missing / study->items +
           c->peak_write_share + lumpiness / 2 + effort - (c->present ? 0.1 : 0);
}

void candidate_judge(const Study *study, Candidate *candidate) {
    Judge judge = {study, candidate, study->arena};
    judge_items(&judge);
    judge_size(&judge);
    judge_requests(&judge);
    judge_heat(&judge);
    judge_spread(&judge);
    for (Verdict verdict = VERDICT_FAILS; verdict > VERDICT_GOOD; verdict--)
        LIST_EACH (finding, &judge.findings[verdict]) {
            candidate->verdict = MAX_OF(candidate->verdict, verdict);
            LIST_PUSH(study->arena, &candidate->findings, *finding);
        }
    if (!candidate->findings.count) {
        praise(&judge);
        candidate->findings = judge.findings[VERDICT_GOOD];
    }
    candidate->penalty = penalty(study, candidate);
}
