#include "engine/query/pending.h"

static size_t first_from(const PendingList *writes, uint64_t number) {
    size_t low = 0, high = writes->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (writes->items[middle].number < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool pending_supersedes(const PendingList *writes, uint64_t number) {
    size_t index = first_from(writes, number);
    return index < writes->count && writes->items[index].number == number;
}

static void start(ItemSource *base, const Position *from, bool everything) {
    (void)everything;
    PendingSource *source = (PendingSource *)base;
    source->next = first_from(source->writes, from ? from->number : 0);
}

static SourceStep next(ItemSource *base, SourceItem *found, Error *error) {
    (void)error;
    PendingSource *source = (PendingSource *)base;
    while (source->next < source->writes->count) {
        const Item *item = source->writes->items[source->next++].item;
        if (item) {
            *found = (SourceItem){item->body, item->size, {.number = item->number}};
            return SOURCE_ITEM;
        }
    }
    return SOURCE_END;
}

PendingSource pending_source(const PendingList *writes) {
    return (PendingSource){{start, next}, writes};
}
