/* partition/index/policy_tree.h: the inside of a policy, private to the index. Its paths form a
 * tree that is walked in step with an item. */
#pragma once
#include "base/map.h"
#include "partition/index/policy.h"

typedef enum { VERDICT_NONE, VERDICT_INCLUDED, VERDICT_EXCLUDED } Verdict;

typedef struct PolicyNode PolicyNode;
struct PolicyNode {
    Map named;
    PolicyNode *elements;
    Verdict scalar, subtree; /* Of the paths that end here in /? and in a star. */
    bool leads_to_included;
    Slice computed_query; /* Set on the root's child for a computed property. */
};

struct IndexPolicy {
    Json json;
    bool off, automatic;
    PolicyNode root;
    LIST(IndexColumns) composites;
};

typedef struct {
    const PolicyNode *node; /* NULL once no path of the policy reaches this deep. */
    bool inherited;         /* What the nearest wildcard at or above says. */
} PolicyPlace;

static inline PolicyPlace policy_place(const PolicyNode *node, bool inherited) {
    bool decides = node && node->subtree != VERDICT_NONE;
    return (PolicyPlace){node, decides ? node->subtree == VERDICT_INCLUDED : inherited};
}

static inline PolicyPlace policy_step(PolicyPlace from, JsonStep step) {
    if (!from.node)
        return from;
    return policy_place(step.kind == STEP_NAME ? map_get(&from.node->named, step.name)
                                               : from.node->elements,
                        from.inherited);
}

static inline bool policy_place_is_indexed(PolicyPlace place) {
    bool decides = place.node && place.node->scalar != VERDICT_NONE;
    return decides ? place.node->scalar == VERDICT_INCLUDED : place.inherited;
}

/* Nothing at or below it is indexed. */
static inline bool policy_place_is_barren(PolicyPlace place) {
    return !place.inherited && !(place.node && place.node->leads_to_included);
}

/* The rest are the parts of parsing. */

/* A setting that must be an array of objects, if it is given. */
MUST_USE bool policy_list(Json given, const char *name, Json *list, Error *error);
MUST_USE bool policy_entry_path(Json entry, const char *list_name, Slice *path, Error *error);

/* Reads includedPaths and excludedPaths, and gives them back as the service would. */
MUST_USE bool policy_read_paths(Arena *arena, IndexPolicy *policy, Json given, Json *included,
                                Json *excluded, Error *error);
PolicyNode *policy_child(Arena *arena, PolicyNode *node, JsonStep step);

/* Checks the spatial, vector and full-text indexes; `container` may be undefined. */
MUST_USE bool policy_check_special(Arena *arena, Json given, Json container, Error *error);
