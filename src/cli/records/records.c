#include "cli/records/records.h"

#include <math.h>

#include "base/memory.h"
#include "base/random.h"
#include "cli/client.h"
#include "cli/records/csv_table.h"
#include "cli/records/json_records.h"
#include "engine/items.h"
#include "json/build.h"
#include "json/text.h"

struct RecordFile {
    Arena arena;
    Source source;
    RecordOptions options;
    CsvTable *table;  /* NULL for JSON. */
    KeyRecipe id;     /* Where ids come from, with --id. */
    uint64_t ordinal; /* Of the record being visited. */
    RecordVisitor visit;
    void *context;
};

static bool has_csv_options(const RecordOptions *options) {
    return options->delimiter || options->decimal || options->header_line ||
           options->text_columns.count || options->null_texts.count ||
           options->skipped_lines.count || options->kept_lines.count;
}

bool record_options_are_given(const RecordOptions *options) {
    return options->format || options->encoding || options->id || has_csv_options(options);
}

typedef enum { FORMAT_UNKNOWN, FORMAT_JSON, FORMAT_CSV } Format;

static Format format_named(const char *name) {
    static const struct {
        const char *name;
        Format format;
    } formats[] = {{"json", FORMAT_JSON},
                   {"jsonl", FORMAT_JSON},
                   {"ndjson", FORMAT_JSON},
                   {"csv", FORMAT_CSV},
                   {"tsv", FORMAT_CSV}};
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (slice_is_nocase(slice_of(name), formats[i].name))
            return formats[i].format;
    return FORMAT_UNKNOWN;
}

static bool choose_format(RecordFile *file, Format *format, Error *error) {
    const char *name = file->source.name, *extension = strrchr(name, '.');
    const char *given = file->options.format;
    *format = format_named(given ? given : extension ? extension + 1 : NULL);
    if (given && !*format)
        return error_bad_request(error, "--format takes json or csv.");
    Slice text;
    if (!source_read(&file->source, &text, error))
        return false;
    text = slice_trim(text);
    if (!text.size && file->source.position == file->source.size)
        *format = FORMAT_JSON;
    else if (!*format)
        *format = !text.size || strchr("[{", text.data[0]) ? FORMAT_JSON : FORMAT_CSV;
    return *format == FORMAT_CSV || !text.size || !has_csv_options(&file->options) ||
           error_bad_request(error, "%s is JSON, so the options for CSV do not apply.", name);
}

static void add_spellings(Arena *arena, const KeyRecipe *key, SliceList *spellings) {
    for (const KeyLevel *level = key->levels; level < key->levels + key->level_count; level++)
        for (size_t i = 0; i < level->part_count; i++)
            LIST_PUSH(arena, spellings, level->parts[i].path.items[0].name);
}

static bool open_file(RecordFile *file, const char *path, const KeyRecipe *keys, size_t key_count,
                      Error *error) {
    RecordOptions *options = &file->options;
    if (options->id && !key_recipe_parse(&file->arena, slice_of(options->id), &file->id, error))
        return error_wrap(error, "--id");
    if (file->id.level_count > 1)
        return error_bad_request(error, "--id takes a path such as /a, or a sum such as /a+/b.");
    Format format;
    if (!source_open(&file->source, path, options->encoding, error) ||
        !choose_format(file, &format, error))
        return false;
    if (format == FORMAT_JSON)
        return true;
    SliceList spellings = {0};
    add_spellings(&file->arena, &file->id, &spellings);
    if (!options->id)
        LIST_PUSH(&file->arena, &spellings, SLICE("id"));
    for (size_t i = 0; i < key_count; i++)
        add_spellings(&file->arena, &keys[i], &spellings);
    file->table = csv_table_open(&file->source, options, &spellings, &file->arena, error);
    return file->table != NULL;
}

RecordFile *record_file_open(const char *path, const RecordOptions *options, const KeyRecipe *keys,
                             size_t key_count, Error *error) {
    RecordFile *file = NEW(RecordFile);
    file->options = *options;
    if (open_file(file, path, keys, key_count, error))
        return file;
    record_file_close(file);
    return NULL;
}

static bool count_record(void *context, const Record *record, Error *error) {
    RecordFile *file = context;
    file->ordinal++;
    return file->visit(file->context, record, error);
}

bool record_file_each(RecordFile *file, RecordVisitor visit, void *context, Error *error) {
    file->ordinal = 0;
    file->visit = visit;
    file->context = context;
    return file->table ? csv_table_each(file->table, count_record, file, error)
                       : json_records_each(&file->source, count_record, file, error);
}

const char *record_file_name(const RecordFile *file) {
    return file->source.name;
}

void record_file_close(RecordFile *file) {
    if (!file)
        return;
    source_close(&file->source);
    arena_free(&file->arena);
    free(file);
}

static bool id_as_text(Arena *arena, Json *id, Error *error) {
    if (id->type == JSON_NUMBER) {
        if (fabs(id->number) >= 0x1p53)
            return error_bad_request(error, "The id is a number with too many digits to be read "
                                            "exactly. Put it in quotes.");
        *id = json_string(json_to_text(arena, *id));
    }
    Slice text = json_text(*id);
    if (!text.data)
        return error_bad_request(error, "An id must be text or a number.");
    if (!text.size || text.size > ITEM_ID_SIZE_MAX)
        return error_bad_request(error, "An id has from 1 to %d bytes.", ITEM_ID_SIZE_MAX);
    return !(memchr(text.data, '/', text.size) || memchr(text.data, '\\', text.size)) ||
           error_bad_request(error, "The id '%.*s' has / or \\, which no id may.",
                             SLICE_ARGS(text));
}

static Json generate_id(Arena *arena, uint64_t seed, uint64_t ordinal) {
    Random random = {slice_hash(slice_make(&ordinal, sizeof ordinal), seed)};
    char *text = arena_alloc(arena, UUID_SIZE + 1);
    random_uuid(&random, text);
    return json_string(slice_make(text, UUID_SIZE));
}

bool record_to_item(RecordFile *file, const Record *record, uint64_t seed, Json *item,
                    bool *generated, Error *error) {
    Arena *arena = record->scratch;
    *item = client_plain_item(arena, record->value);
    Json own = json_field(*item, "id");
    Json id = file->options.id ? key_level_value(arena, &file->id.levels[0], *item) : own;
    *generated = !json_is_given(id);
    if (*generated && file->options.id)
        return error_bad_request(error, "The record has no %s for its id.", file->id.text.data);
    if (*generated)
        id = generate_id(arena, seed, file->ordinal);
    else if (!id_as_text(arena, &id, error))
        return false;
    if (!json_equal(id, own))
        *item = json_with(arena, *item, SLICE("id"), id);
    return true;
}
