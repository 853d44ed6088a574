/* advisor/study/study.h: the state of one advice_make, and its steps in the order that they run.
 *
 * Sizes come from a census of every item. Everything about requests is worked out on the sample,
 * where each item stands for items/sample.count of the projected ones. */
#pragma once
#include "advisor/advice.h"
#include "advisor/counting.h"
#include "advisor/sample.h"
#include "engine/definition.h"

enum {
    LARGEST_KEYS = 8,
    PERIODS_MAX = 48,
    PHYSICAL_PARTITIONS_MAX = 10000,
    SYNTHETIC_OVERHEAD = sizeof ",\"" SYNTHETIC_PROPERTY "\":" - 1,
};

/* A scalar property, as the sample shows it. */
typedef struct {
    JsonPath path;
    const char *text;
    size_t present, distinct, largest; /* Items that have it; values; items of the commonest. */
    bool is_time, has_subseconds, is_measurement;
    bool grows, declared; /* More data brings more values; the user said whether it does. */
    double asked;         /* Requests a second that give its value. */
} Property;

/* A property that a request confines to a few values. */
typedef struct {
    JsonPath path;
    size_t values;
} Pin;

typedef LIST(Pin) Pins;

/* A read or a query, priced apart from any key. */
typedef struct {
    const Demand *demand;
    Pins pins;
    double visit_ru; /* For each physical partition that it reaches. */
    double work_ru;  /* For its items and further pages, on average. */
    double extra_ru; /* For each further partition, where each must give its own TOP rows. */
    float *weights;  /* Each sampled item's part of the requests, then of their work_ru. */
} Lookup;

typedef struct {
    Json value; /* An array, with {} for a level that is missing. */
    uint64_t hash;
    double items, bytes;
} HeavyKey;

typedef struct {
    double bytes, ru; /* The RU/s are those of its busiest period. */
} PhysicalPartition;

typedef enum { VERDICT_GOOD, VERDICT_FAIR, VERDICT_POOR, VERDICT_FAILS } Verdict;

typedef struct {
    KeyRecipe key;
    bool present;

    /* From the census, and then projected. */
    double logical_partitions, bytes, missing, too_long, collisions;
    HeavyKey largest[LARGEST_KEYS];
    size_t largest_count;

    bool grows, has_time, follows_clock;
    double sampled_keys;
    double seconds_to_limit; /* From the present size; infinite if it is never reached. */

    /* Shares: of reads and queries; of transactions. */
    double single_partition, fanned_out, crossing;
    double write_shares[PERIODS_MAX]; /* That of the busiest key, period by period. */
    double peak_write_share;
    size_t peak_period;
    Json peak_key;
    double hottest_key_ru, hottest_partition_ru, used_ru, provision_ru;
    double *request_ru; /* What each line of the workload costs, once. */
    PhysicalPartition *partitions;
    size_t partition_count;

    bool overflows, hot;
    Verdict verdict;
    SliceList findings; /* The gravest first. */
    double penalty;
} Candidate;

typedef struct {
    const AdviceOptions *options;
    Arena *arena;
    Sample sample; /* In the order of `clock`, if there is one. */
    ContainerDefinition container;
    double counted, counted_bytes; /* What the census saw. */
    double population, items;      /* How many items there are, and will be. */

    LIST(Property) properties;
    const Property *clock; /* When each item was written; or NULL. */
    double clock_span_s;
    size_t period_count; /* Equal runs of the sample. */

    LIST(Lookup) lookups;
    int64_t deadline_us;             /* For pricing them. */
    double verb_ru[ITEM_DELETE + 1]; /* The mean price of each. */
    double writes_per_s, creates_per_s;

    LIST(Candidate) candidates;
    SliceList assumptions;
} Study;

#define study_assume(study, ...)                                                                   \
    LIST_PUSH((study)->arena, &(study)->assumptions, arena_printf((study)->arena, __VA_ARGS__))

/* Declares `part` as each part of each level of a KeyRecipe. */
#define KEY_EACH_PART(part, key)                                                                   \
    for (const KeyLevel *level_ = (key)->levels; level_ < (key)->levels + (key)->level_count;      \
         level_++)                                                                                 \
        for (const KeyPart *(part) = level_->parts; (part) < level_->parts + level_->part_count;   \
             (part)++)

/* properties.c */
MUST_USE bool properties_find(Study *study, Error *error);
/* NULL if no sampled item has it. */
Property *property_at(const Study *study, const JsonPath *path);
/* A sentence that says so of a path that no sampled item has. */
const char *absence_of(const Study *study, const JsonPath *path);
size_t items_with_part(const Study *study, const KeyPart *part);
/* Whether a value of a growing property is so common that it is taken to keep its share. */
bool value_keeps_share(double its_items, double items, double values);
Json period_start(const Study *study, size_t period);

/* lookups.c */
MUST_USE bool lookups_price(Study *study, Error *error);
const Pin *pin_at(const Pins *pins, const JsonPath *path);

/* proposals.c */
MUST_USE bool candidates_choose(Study *study, Error *error);

/* census.c */
MUST_USE bool census_take(Study *study, const AdviceSource *source, Error *error);
/* For each sampled item, the hash of its key's first `levels`. */
uint64_t *key_hashes(const Study *study, const KeyRecipe *key, size_t levels, Arena *arena);
Json key_shown(const KeyRecipe *key, Json item, Arena *arena);

/* projection.c, traffic.c and verdict.c. `keys` groups the sample by the candidate's key. */
void candidate_project(const Study *study, Candidate *candidate, const Groups *keys);
/* How many projected keys a key of `sampled_items` stands for. */
double candidate_copies(const Study *study, const Candidate *candidate, double sampled_items);
void candidate_load(const Study *study, Candidate *candidate, const Groups *keys, Arena *scratch);
void candidate_judge(const Study *study, Candidate *candidate);

/* result.c */
Json study_result(const Study *study);
