/* The file is read twice: once to check it, so that a bad one changes nothing, and once to send. */
#include "cli/import.h"

#include <math.h>

#include "base/clock.h"
#include "base/human.h"
#include "cli/import/destination.h"
#include "cli/import/loader.h"
#include "cli/import/repeats.h"
#include "cli/records/records.h"
#include "engine/items.h"
#include "json/text.h"

enum { CONNECTIONS_DEFAULT = 8, CONNECTIONS_MAX = 256, PROGRESS_STEP = 256 };

typedef struct {
    Arena *arena;
    Destination destination;
    RecordFile *file;
    Progress progress;

    /* A digest of the records. Generated ids stem from it, so that running an import again
     * replaces its items, while another file's never collide with them. */
    uint64_t seed;
    uint64_t count, generated_count;
    uint64_t lacking[KEY_PATHS_MAX][KEY_PARTS_MAX];
    Json first; /* The first item, to suggest names from. */
    Repeats repeats;

    Loader *loader;
    bool loader_failed, warned;
    int64_t started_us;
} Import;

typedef struct {
    Json body;
    PartitionKey key;
    bool generated_id;
} Prepared;

static bool prepare(const Import *import, const Record *record, Prepared *item, Error *error) {
    const KeyRecipe *key = &import->destination.key;
    Json plain;
    if (!record_to_item(import->file, record, import->seed, &plain, &item->generated_id, error))
        return false;
    item->body = key_recipe_apply(record->scratch, key, plain);
    Json own =
        key_recipe_is_synthetic(key) ? json_field(plain, SYNTHETIC_PROPERTY) : json_undefined();
    if (json_is_defined(own) && !json_equal(own, json_field(item->body, SYNTHETIC_PROPERTY)))
        return error_bad_request(error, "The record has a property '" SYNTHETIC_PROPERTY
                                        "' of its own, which the synthetic key would overwrite.");
    return key_of_item(record->scratch, &key->definition, item->body, &item->key, error);
}

static bool check_limits(const Import *import, Arena *arena, Json item, Error *error) {
    /* No value takes over six times its stored size as text, so most items need no measuring. */
    size_t size = item.size > ITEM_SIZE_MAX / 6 ? json_text_size(item) : 0;
    if (size > ITEM_SIZE_MAX)
        return error_bad_request(error, "The item has %s bytes, over the limit of 2 MB.",
                                 human_count(arena, (double)size));
    Json ttl = json_field(item, "ttl");
    if (json_is_defined(ttl) &&
        json_is_given(json_field(import->destination.container, "defaultTtl")) &&
        !json_is_integer(ttl, 1, INT32_MAX) && !json_is_integer(ttl, TTL_NEVER, TTL_NEVER))
        return error_bad_request(error, "An item's ttl is -1 or a positive whole number.");
    return true;
}

static void count_lacking(Import *import, Arena *arena, Json item) {
    const KeyRecipe *key = &import->destination.key;
    for (size_t i = 0; i < key->level_count; i++)
        for (size_t j = 0; j < key->levels[i].part_count; j++)
            import->lacking[i][j] += !json_is_defined(
                key_level_value(arena, &(KeyLevel){{key->levels[i].parts[j]}, 1}, item));
}

static bool check_record(void *context, const Record *record, Error *error) {
    Import *import = context;
    Prepared item;
    if (!prepare(import, record, &item, error) ||
        !check_limits(import, record->scratch, item.body, error))
        return false;
    import->seed = slice_hash(slice_make(record->value.bytes, record->value.size), import->seed);
    if (!import->count++)
        import->first = json_copy(import->arena, item.body);
    count_lacking(import, record->scratch, item.body);
    if (import->count % PROGRESS_STEP == 0 && progress_is_due(&import->progress))
        progress_show(&import->progress, "Checking %s: %.0f%%", record_file_name(import->file),
                      100 * record->fraction);
    import->generated_count += item.generated_id;
    if (item.generated_id)
        return true;
    Buffer identity = buffer_in(record->scratch);
    buffer_add(&identity, item.key.encoded);
    buffer_add(&identity, json_text(json_field(item.body, "id")));
    return repeats_add(&import->repeats, buffer_slice(&identity), record->line, error);
}

static const char *names_of(Arena *arena, Json item) {
    Buffer names = buffer_in(arena);
    JSON_EACH (member, item)
        if (names.size < 300)
            buffer_printf(&names, "%s/%.*s", member.index ? ", " : "", SLICE_ARGS(member.name));
    return buffer_text(&names);
}

static bool check_key_part(const Import *import, const KeyPart *part, uint64_t lacking,
                           Error *error) {
    Arena *arena = import->arena;
    Buffer path = buffer_in(arena);
    json_path_print(&path, &part->path);
    const char *what = part->kind == PART_VALUE || part->kind == PART_HASH ? "value" : "date";
    if (lacking && lacking == import->count)
        return error_bad_request(error,
                                 "No record has a %s at %s, which the partition key needs%s. The "
                                 "first has %s.",
                                 what, buffer_text(&path),
                                 slice_is(buffer_slice(&path), "/" SYNTHETIC_PROPERTY)
                                     ? "; --partition-key /a+/b builds one"
                                     : "",
                                 names_of(arena, import->first));
    if (lacking)
        terminal_line(stderr, "Note: there is no %s at %s, which the partition key uses, in %s.",
                      what, buffer_text(&path), human_counted(arena, (double)lacking, "record"));
    return true;
}

/* An API's reply often holds its rows in one property, such as "Documents". */
static void note_wrapper(const Import *import) {
    if (import->count != 1 || !import->generated_count)
        return;
    JSON_EACH (member, import->first) {
        JsonMember inner = json_members(member.value);
        if (member.value.type == JSON_ARRAY && json_next(&inner) &&
            inner.value.type == JSON_OBJECT) {
            terminal_line(stderr,
                          "Note: %s is one record. If the objects in its '%.*s' are the items, "
                          "import that array alone.",
                          record_file_name(import->file), SLICE_ARGS(member.name));
            return;
        }
    }
}

static bool check_file(Import *import, Error *error) {
    Repetition repeated;
    bool ok = record_file_each(import->file, check_record, import, error) &&
              repeats_find(&import->repeats, &repeated, error);
    progress_clear(&import->progress);
    if (!ok)
        return false;
    const char *name = record_file_name(import->file);
    if (repeated.count)
        return error_bad_request(
            error,
            "%s, line %llu: The record has the same id and partition key as "
            "that of line %llu, and would overwrite it (%s in all). --id takes "
            "ids from other properties.",
            name, (unsigned long long)repeated.repeat_line, (unsigned long long)repeated.line,
            human_counted(import->arena, (double)repeated.count, "repeat"));
    if (!import->count)
        terminal_line(stderr, "Note: %s has no records.", name);
    note_wrapper(import);
    const KeyRecipe *key = &import->destination.key;
    for (size_t i = 0; i < key->level_count && !key->definition.fixed; i++)
        for (size_t j = 0; j < key->levels[i].part_count; j++)
            if (!check_key_part(import, &key->levels[i].parts[j], import->lacking[i][j], error))
                return false;
    return true;
}

static double elapsed_s(const Import *import) {
    return (double)(clock_steady_us(&system_clock) - import->started_us) / US_PER_S;
}

static bool is_held_back(const Import *import, const LoaderTotals *totals) {
    return (double)totals->throttled_us / US_PER_S > fmax(0.5, elapsed_s(import) / 3);
}

static void warn_if_held_back(Import *import, const LoaderTotals *totals) {
    if (import->warned || !is_held_back(import, totals))
        return;
    import->warned = true;
    progress_clear(&import->progress);
    fputs(
        "Note: the container's throughput is what holds this import back: it is being throttled "
        "(429).\n      A higher --throughput, or 'orrery serve --no-throttle', would be faster.\n",
        stderr);
}

static void show_progress(void *context, const LoaderTotals *totals) {
    Import *import = context;
    warn_if_held_back(import, totals);
    double done = (double)(totals->created + totals->replaced), all = (double)import->count;
    if (!progress_is_due(&import->progress) || done == 0)
        return;
    Arena arena = {0};
    double seconds = elapsed_s(import);
    progress_show(&import->progress, "Imported %s of %s (%.0f%%) at %s RU/s%s; about %s to go",
                  human_count(&arena, done), human_counted(&arena, all, "item"),
                  floor(100 * done / all), human_count(&arena, totals->charge / seconds),
                  is_held_back(import, totals) ? ", throttled" : "",
                  human_duration(&arena, seconds * (all - done) / done));
    arena_free(&arena);
}

static bool send_record(void *context, const Record *record, Error *error) {
    Import *import = context;
    Prepared item;
    if (!prepare(import, record, &item, error))
        return false;
    import->loader_failed = !loader_add(import->loader, &item.key, item.body, record->line, error);
    return !import->loader_failed;
}

static void print_summary(const Import *import, const LoaderTotals *totals) {
    Arena *arena = import->arena;
    const ClientOptions *names = import->destination.names;
    terminal_line(stdout, "Imported %s into %s/%s in %s, for %s RU.",
                  human_counted(arena, (double)(totals->created + totals->replaced), "item"),
                  names->database, names->container, human_duration(arena, elapsed_s(import)),
                  human_count(arena, totals->charge));
    if (import->generated_count)
        printf("Generated %s.\n", human_counted(arena, (double)import->generated_count, "id"));
    if (totals->replaced)
        printf("Replaced %s with the same id and partition key.\n",
               human_counted(arena, (double)totals->replaced, "item"));
}

static bool send_file(Import *import, size_t connections, Error *error) {
    import->started_us = clock_steady_us(&system_clock);
    import->loader =
        loader_open(&(LoaderOptions){import->destination.names, import->destination.path,
                                     connections, show_progress, import},
                    error);
    if (!import->loader)
        return false;
    bool read = record_file_each(import->file, send_record, import, error);
    /* The loader reports its own failure afresh, since the line being read is not to blame. */
    bool ok = (read || import->loader_failed) && loader_finish(import->loader, error);
    LoaderTotals totals = loader_close(import->loader);
    warn_if_held_back(import, &totals);
    progress_clear(&import->progress);
    if (ok)
        print_summary(import, &totals);
    else
        fprintf(stderr, "Stopped after %s of %s. Importing the same file again doubles none.\n",
                human_count(import->arena, (double)(totals.created + totals.replaced)),
                human_counted(import->arena, (double)import->count, "item"));
    return ok;
}

static bool run(CommandLine *line, Error *error) {
    ClientOptions where = {0};
    RecordOptions reading = {0};
    const char *key = NULL;
    int64_t throughput = 0, connections = CONNECTIONS_DEFAULT;
    Option options[] = {
        CONTAINER_OPTIONS(&where),
        OPTION_TEXT("partition-key", "KEY", &key,
                    "/a, hierarchical /a,/b or synthetic /a+/b (default: the container's, or /id)"),
        OPTION_INTEGER("throughput", "RU", &throughput, 1, INT32_MAX,
                       "Give the container this many RU/s"),
        OPTION_INTEGER("connections", "N", &connections, 1, CONNECTIONS_MAX,
                       "Requests in flight (default: 8)"),
        RECORD_OPTIONS(&reading),
    };
    if (!command_parse(line, options, COUNT_OF(options), error))
        return false;
    Import import = {line->arena, {.names = &where}};
    Destination *destination = &import.destination;
    destination->client = client_open_container(line, &where, &destination->path, error);
    if (destination->client && destination_find(destination, key, line->arena, error))
        import.file = record_file_open(line->operand, &reading, &destination->key, 1, error);
    bool ok = import.file && check_file(&import, error);
    repeats_free(&import.repeats);
    ok = ok && destination_prepare(destination, throughput, line->arena, error) &&
         send_file(&import, (size_t)connections, error);
    record_file_close(import.file);
    client_close(destination->client);
    return ok;
}

const Command import_command = {
    .name = "import",
    .operand = "FILE",
    .summary = "Load a JSON, JSON Lines or CSV file into a container",
    .details =
        "FILE may be - for standard input. The database and the container are created if need\n"
        "be. The whole file is checked first, so a bad one changes nothing.\n\n"
        "Example:\n"
        "  orrery import zipcodes.csv --db geo --container zips --partition-key /state \\\n"
        "      --throughput 30000\n",
    .run = run,
};
