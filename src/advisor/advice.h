/* advisor/advice.h: judges partition keys against items and a workload.
 * docs/choosing-a-key.md explains the model and lists the fields of the result. */
#pragma once
#include "advisor/key_recipe.h"
#include "advisor/workload.h"

enum { ADVICE_KEYS_MAX = 64 };

/* The item, which has no system properties, is gone once this returns. */
typedef bool (*AdviceVisitor)(void *context, Json item, Error *error);

typedef struct {
    /* Visits every item. It is called a second time if they do not all fit in the sample. */
    bool (*each)(void *context, AdviceVisitor visit, void *visit_context, Error *error);
    void *context;
    /* If `each` gives only a fair sample: how many items it stands for. Otherwise 0. */
    uint64_t population;
} AdviceSource;

typedef LIST(JsonPath) PathList;

typedef struct {
    const KeyRecipe *keys; /* The only ones to judge; with none, keys are proposed. */
    size_t key_count;
    Json container; /* The body of the one that holds the items; undefined for a file. */
    Workload workload;
    double items;      /* The size to project to; 0 for the present one. */
    double throughput; /* Lay the data out as a new container of these RU/s would; or 0. */
    double price;      /* Of 100 RU/s for an hour. */
    uint64_t logical_limit, physical_limit;
    PathList growing, fixed; /* Properties whose growth is known, and so is not guessed. */
    JsonPath time;           /* The property that tells when an item is written; or empty. */
} AdviceOptions;

/* The service's limits, and its list price in US dollars. */
AdviceOptions advice_default_options(void);

MUST_USE bool advice_make(const AdviceSource *source, const AdviceOptions *options, Arena *arena,
                          Json *advice, Error *error);
