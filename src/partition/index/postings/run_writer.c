/* Builds a run from the leaves up, holding one unfinished page for each level. */
#include "partition/index/postings/run.h"

static void close_page(RunWriter *writer, size_t level);

static void add_entry(RunWriter *writer, size_t level, const PageEntry *entry) {
    assert(level < RUN_HEIGHT_MAX);
    if (page_builder_is_full(&writer->levels[level]))
        close_page(writer, level);
    page_builder_add(&writer->levels[level], entry);
    writer->run->height = MAX_OF(writer->run->height, level + 1);
}

static void close_page(RunWriter *writer, size_t level) {
    PageBuilder *builder = &writer->levels[level];
    Buffer child = buffer_in(&builder->arena);
    put_varint(&child, run_add_page(writer->run, page_builder_finish(builder)));
    PageEntry pointer = builder->entries.items[0];
    pointer.payload = buffer_slice(&child);
    add_entry(writer, level + 1, &pointer);
    page_builder_clear(builder);
}

static void close_entry(RunWriter *writer) {
    if (writer->entry_postings == 0)
        return;
    writer->entry.first.term = buffer_slice(&writer->term);
    writer->entry.payload = buffer_slice(&writer->payload);
    add_entry(writer, 0, &writer->entry);
    writer->entry_postings = writer->term.size = writer->payload.size = 0;
}

void run_writer_add(RunWriter *writer, const Posting *posting) {
    if (!slice_equal(buffer_slice(&writer->term), posting->term))
        close_entry(writer);
    run_writer_extend(writer, posting);
}

void run_writer_extend(RunWriter *writer, const Posting *posting) {
    Run *run = writer->run;
    if (writer->entry_postings == ENTRY_POSTINGS_MAX)
        close_entry(writer);
    if (writer->entry_postings++ == 0) {
        writer->entry = (PageEntry){*posting, (int64_t)(run->additions - run->removals)};
        buffer_add(&writer->term, posting->term);
    } else {
        assert(posting->number > writer->last_number);
        put_varint(&writer->payload,
                   (posting->number - writer->last_number) * 2 + posting->removal);
    }
    writer->last_number = posting->number;
    run->additions += !posting->removal;
    run->removals += posting->removal;
}

void run_writer_finish(RunWriter *writer) {
    Run *run = writer->run;
    close_entry(writer);
    for (size_t level = 0; level + 1 < run->height; level++)
        close_page(writer, level);
    if (run->height)
        (void)run_add_page(run, page_builder_finish(&writer->levels[run->height - 1]));
}

void run_writer_free(RunWriter *writer) {
    for (size_t level = 0; level < RUN_HEIGHT_MAX; level++)
        arena_free(&writer->levels[level].arena);
    buffer_free(&writer->term);
    buffer_free(&writer->payload);
}
