#include "partition/search/candidates.h"

#include <stdlib.h>

/* Each holds a page of every run, so only a few are worth having open. */
enum { LAZY_TERMS_MAX = 8 };

static int number_order(const void *a, const void *b) {
    return ORDER_OF(*(const uint64_t *)a, *(const uint64_t *)b);
}

bool numbers_hold(const NumberList *sorted, uint64_t number) {
    return sorted->count &&
           bsearch(&number, sorted->items, sorted->count, sizeof number, number_order);
}

static void sort_distinct(NumberList *numbers) {
    if (numbers->count < 2)
        return;
    qsort(numbers->items, numbers->count, sizeof *numbers->items, number_order);
    size_t kept = 1;
    for (size_t i = 1; i < numbers->count; i++)
        if (numbers->items[i] != numbers->items[kept - 1])
            numbers->items[kept++] = numbers->items[i];
    numbers->count = kept;
}

static uint64_t source_seek(CandidateSource *source, uint64_t from) {
    if (source->current >= from)
        return source->current;
    if (source->cursor) {
        Posting posting;
        if (from > source->current + 1)
            cursor_skip_to(source->cursor, from);
        return source->current =
                   cursor_next(source->cursor, &posting) ? posting.number : NO_CANDIDATE;
    }
    while (source->at < source->listed.count && source->listed.items[source->at] < from)
        source->at++;
    return source->current =
               source->at < source->listed.count ? source->listed.items[source->at] : NO_CANDIDATE;
}

static CandidateSource lazy_term(Index *index, TermSpan span) {
    CandidateSource source = {index_cursor(index)};
    cursor_place(source.cursor, span, STORE_FORWARD, NULL);
    return source;
}

static void list_missing(Index *index, const Probe *probe, NumberList *numbers) {
    CandidateSource present = {cursor_open(&index->reader)};
    cursor_place(present.cursor, probe->span, STORE_FORWARD, NULL);
    cursor_place(index->cursor, span_of_family(index->arena, FAMILY_ROOT), STORE_FORWARD, NULL);
    for (Posting posting; cursor_next(index->cursor, &posting);)
        if (source_seek(&present, posting.number) != posting.number)
            LIST_PUSH(index->arena, numbers, posting.number);
    cursor_close(present.cursor);
}

/* Appends in any order, perhaps with repeats. False if some may fail the filter. */
static bool list(Index *index, const Probe *probe, NumberList *numbers) {
    bool exact = probe->exact;
    if (probe->estimate == 0)
        return true;
    if (probe->kind == PROBE_MISSING) {
        list_missing(index, probe, numbers);
    } else if (probe->kind == PROBE_ANY) {
        LIST_EACH (part, &probe->parts)
            exact &= list(index, part, numbers);
    } else if (probe->kind == PROBE_ALL) {
        /* Its cheapest condition stands for it; the items are tested anyway. */
        const Probe *cheapest = probe->parts.items;
        while (cheapest->cost != probe->cost)
            cheapest++;
        exact &= list(index, cheapest, numbers) && probe->parts.count == 1;
    } else {
        cursor_place(index->cursor, probe->span, STORE_FORWARD, NULL);
        for (Posting posting; cursor_next(index->cursor, &posting);)
            LIST_PUSH(index->arena, numbers, posting.number);
    }
    return exact;
}

Candidates candidates_open(Index *index, const Probe *probe, uint64_t budget) {
    Candidates candidates = {.exact = probe->exact};
    if (probe->estimate == 0) {
        LIST_PUSH(index->arena, &candidates.sources, (CandidateSource){0});
        return candidates;
    }
    size_t lazy = 0;
    uint64_t room = CANDIDATES_LISTED_MAX;
    LIST_EACH (part, &probe->parts) {
        CandidateSource source = {0};
        if (part->kind == PROBE_TERM && lazy++ < LAZY_TERMS_MAX) {
            source = lazy_term(index, part->span);
        } else if (part->cost <= MIN_OF(budget, room)) {
            room -= part->cost;
            candidates.exact &= list(index, part, &source.listed);
            sort_distinct(&source.listed);
        } else {
            candidates.exact = false;
            continue;
        }
        LIST_PUSH(index->arena, &candidates.sources, source);
    }
    return candidates;
}

uint64_t candidates_seek(Candidates *candidates, uint64_t from) {
    from = MAX_OF(from, 1);
    size_t count = candidates->sources.count;
    for (size_t i = 0, agreed = 0; agreed < count && from != NO_CANDIDATE; i = (i + 1) % count) {
        uint64_t next = source_seek(&candidates->sources.items[i], from);
        agreed = next == from ? agreed + 1 : 1;
        from = next;
    }
    return from;
}

NumberList candidates_drain(Candidates *candidates, Arena *arena) {
    NumberList numbers = {0};
    for (uint64_t number = 0; (number = candidates_seek(candidates, number + 1)) != NO_CANDIDATE;)
        LIST_PUSH(arena, &numbers, number);
    return numbers;
}
