/* Questions that the index answers without reading an item. */
#include "partition/search/candidates.h"

static void add_due(Index *index, Family family, int64_t until_s, size_t most,
                    NumberList *numbers) {
    Buffer end = buffer_in(index->arena);
    term_of_time(&end, family, until_s + 1);
    PostingCursor *cursor = index_cursor(index);
    cursor_place(cursor, (TermSpan){span_of_family(index->arena, family).start, buffer_slice(&end)},
                 STORE_FORWARD, NULL);
    for (Posting posting; numbers->count < most && cursor_next(cursor, &posting);)
        LIST_PUSH(index->arena, numbers, posting.number);
}

bool search_expired(View *view, const Visibility *visibility, size_t most, Arena *arena,
                    NumberList *numbers, Error *error) {
    if (visibility->default_ttl_s == TTL_OFF)
        return true;
    Index index;
    index_begin(&index, view, arena);
    most += numbers->count;
    add_due(&index, FAMILY_OWN_DEADLINE, visibility->now_s, most, numbers);
    if (visibility->default_ttl_s > 0)
        add_due(&index, FAMILY_WRITTEN, visibility->now_s - visibility->default_ttl_s, most,
                numbers);
    index_end(&index);
    return index_check(&index, error);
}

/* Whether the scope's range leaves out nothing that its key lets in. */
static bool range_is_moot(View *view, const Scope *scope, Arena *arena) {
    const KeyDefinition *definition = &view_rules(view)->key;
    EpkRange held = view_bounds(view);
    PartitionKey key;
    Error error;
    if (scope->key.size &&
        key_of_array(arena, definition, key_to_array(arena, scope->key), &key, &error))
        held = epk_range_intersect(held, key_range(arena, definition, &key));
    return epk_range_covers(scope->range, held);
}

static bool tally(Index *index, const SearchSpec *spec, uint64_t *count) {
    Probe probe = probe_make(index, spec->filter);
    probe_add_key(index, &probe, spec->scope.key);
    *count = probe.parts.count ? probe.estimate : index->items;
    if (!probe.parts.count || *count == 0 || (probe.once && probe.exact))
        return true;
    Candidates candidates = candidates_open(index, &probe, CANDIDATES_LISTED_MAX);
    if (!candidates.exact)
        return false;
    *count = 0;
    for (uint64_t number = 0; (number = candidates_seek(&candidates, number + 1)) != NO_CANDIDATE;)
        ++*count;
    return true;
}

bool search_count(View *view, const SearchSpec *spec, bool *counted, uint64_t *count,
                  Error *error) {
    Arena arena = {0};
    Index index;
    index_begin(&index, view, &arena);
    NumberList expired = {0};
    bool ok = search_expired(view, &spec->visibility, 1, &arena, &expired, error);
    *counted = ok && !expired.count && !spec->visibility.purge_count &&
               range_is_moot(view, &spec->scope, &arena) && tally(&index, spec, count);
    index_end(&index);
    ok = ok && index_check(&index, error);
    arena_free(&arena);
    return ok;
}
