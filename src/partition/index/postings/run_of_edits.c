/* Sorts edits into a run. Most postings share their term with many others, so they are grouped by
 * hashing, and only the distinct terms are sorted. Taking the writes in the order of their items'
 * numbers leaves each group sorted too. */
#include <stdlib.h>

#include "base/map.h"
#include "partition/index/edits.h"
#include "partition/index/postings/run.h"

typedef struct {
    uint64_t number;
    Slice edits;
} Write;

typedef LIST(Write) WriteList;

typedef struct Link Link;
struct Link {
    Link *next;
    uint64_t number;
    int net; /* Additions less removals. */
};

typedef struct {
    uint64_t head[2]; /* The term's first bytes, which settle most comparisons. */
    const MapEntry *entry;
} Group;

static int by_number_descending(const void *a, const void *b) {
    return ORDER_OF(((const Write *)b)->number, ((const Write *)a)->number);
}

static int by_term(const void *left, const void *right) {
    const Group *a = left, *b = right;
    if (a->head[0] != b->head[0])
        return ORDER_OF(a->head[0], b->head[0]);
    if (a->head[1] != b->head[1])
        return ORDER_OF(a->head[1], b->head[1]);
    return slice_compare(a->entry->key, b->entry->key);
}

static WriteList split_writes(Arena *arena, Slice edits) {
    WriteList writes = {0};
    for (ByteReader reader = {edits}; reader.rest.size;) {
        uint64_t number = take_varint(&reader);
        LIST_PUSH(arena, &writes, (Write){number, reader.rest});
        for (Posting skipped; edits_next(&reader, &skipped.term, &skipped.removal);)
            continue;
    }
    if (writes.count)
        qsort(writes.items, writes.count, sizeof(Write), by_number_descending);
    return writes;
}

/* Each term's list grows at its head, so it ends up ascending. */
static void link_write(Arena *arena, Map *terms, const Write *write) {
    ByteReader reader = {write->edits};
    for (Posting posting; edits_next(&reader, &posting.term, &posting.removal);) {
        MapEntry *entry = map_entry(terms, arena, posting.term);
        Link *link = entry->value;
        if (!link || link->number != write->number) {
            link = arena_alloc(arena, sizeof *link);
            *link = (Link){entry->value, write->number};
            entry->value = link;
        }
        link->net += posting.removal ? -1 : 1;
    }
}

static Group *sort_terms(Arena *arena, const Map *terms) {
    Group *groups = ARENA_ARRAY(arena, Group, terms->entries.count);
    for (size_t i = 0; i < terms->entries.count; i++) {
        const MapEntry *entry = &terms->entries.items[i];
        uint64_t head[2] = {0};
        memcpy(head, entry->key.data, MIN_OF(entry->key.size, sizeof head));
        groups[i] = (Group){{be64toh(head[0]), be64toh(head[1])}, entry};
    }
    qsort(groups, terms->entries.count, sizeof *groups, by_term);
    return groups;
}

Run *run_of_edits(Slice edits) {
    Arena arena = {0};
    Map terms = {0};
    WriteList writes = split_writes(&arena, edits);
    LIST_EACH (write, &writes)
        link_write(&arena, &terms, write);

    const Group *groups = sort_terms(&arena, &terms);
    RunWriter writer = {.run = run_make(NULL, 0)};
    for (size_t i = 0; i < terms.entries.count; i++)
        for (const Link *link = groups[i].entry->value; link; link = link->next)
            if (link->net)
                run_writer_add(&writer,
                               &(Posting){groups[i].entry->key, link->number, link->net < 0});
    run_writer_finish(&writer);
    run_writer_free(&writer);
    arena_free(&arena);
    return writer.run;
}
