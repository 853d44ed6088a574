/* partition/index/policy.h: which paths of an item are indexed. */
#pragma once
#include "json/path.h"

typedef struct IndexPolicy IndexPolicy;

/* From a container's "indexingPolicy"; undefined gives the default. Refuses what the service does.
 * The result lives in `arena` and never changes. NULL on failure. */
MUST_USE const IndexPolicy *index_policy_parse(Arena *arena, Json given, Error *error);

/* The same from a whole container, which also gives its computed properties. Only this one may
 * be used to index or to plan. Borrows `container`. */
MUST_USE const IndexPolicy *index_policy_of_container(Arena *arena, Json container, Error *error);

/* With the defaults filled in, as the service returns it. */
Json index_policy_json(const IndexPolicy *policy);

/* Indexing mode none. */
bool index_policy_is_off(const IndexPolicy *policy);
/* False if items are indexed only under the directive Include. */
bool index_policy_is_automatic(const IndexPolicy *policy);

enum { INDEX_COLUMNS_MAX = 8, INDEX_COMPOSITES_MAX = 100 };

typedef struct {
    JsonPath path; /* Plain. */
    bool descending;
} IndexColumn;

typedef LIST(IndexColumn) IndexColumns;

/* Whether the values at a path of names and [] are indexed. */
bool index_policy_covers(const IndexPolicy *policy, const JsonPath *path);
/* Whether a composite index has these columns, with every direction equal or every one reversed. */
bool index_policy_has_composite(const IndexPolicy *policy, const IndexColumns *columns);
/* The query of the computed property that the path starts at; absent if there is none. */
Slice index_policy_computed_query(const IndexPolicy *policy, const JsonPath *path);

/* _rid, _self, _etag and _attachments, which are left out whatever the policy says. */
bool index_omits_property(Slice name);
