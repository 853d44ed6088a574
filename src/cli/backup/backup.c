#include "cli/backup/backup.h"

#include <signal.h>

#include "base/bytes.h"
#include "base/human.h"
#include "cli/backup/archive.h"
#include "cli/client.h"
#include "cli/serve/settings.h"
#include "cli/stores.h"
#include "cli/terminal.h"
#include "partition/partition.h"
#include "store/postgres/whole.h"
#include "store/staging.h"

/* The least key that follows every one of the rows. */
static void set_after(Buffer *from, Slice rows) {
    Slice key = {0};
    for (ByteReader reader = {rows}; reader.rest.size; take_sized(&reader))
        key = take_sized(&reader);
    from->size = 0;
    buffer_add(from, key);
    buffer_add_byte(from, 0);
}

static bool copy_pages(Client *client, Slice path, ArchiveWriter *writer, double *bytes,
                       Error *error) {
    Arena arena = {0};
    Buffer from = {0};
    Progress progress = {0};
    ClientReply reply;
    bool ok;
    do {
        arena_reset(&arena);
        ClientRequest request = {"POST", path, .text = buffer_slice(&from), .raw = true};
        http_add_header(&arena, &request.headers, "content-type",
                        SLICE("application/octet-stream"));
        ok = client_send(client, &request, &arena, &reply, error) &&
             archive_add_page(writer, reply.text, error);
        set_after(&from, reply.text);
        *bytes += (double)reply.text.size;
        if (progress_is_due(&progress))
            progress_show(&progress, "Copied %s", human_size(&arena, *bytes));
    } while (ok && reply.text.size);
    progress_clear(&progress);
    buffer_free(&from);
    arena_free(&arena);
    return ok;
}

static bool back_up(Client *client, const char *file, Arena *arena, Error *error) {
    Json begun;
    if (!client_call(client, "POST", SLICE("/_admin/backups"), json_undefined(), arena, &begun,
                     error))
        return false;
    Slice path =
        client_path(arena, SLICE("/_admin"), "backups", json_text(json_field(begun, "id")));
    Json format = json_field(begun, "format");
    if (!json_is_integer(format, 1, INT32_MAX))
        return error_internal(error, "The server answered, but not as Orrery does.");
    ArchiveWriter writer;
    double bytes = 0;
    bool copied = archive_create(&writer, arena, file, (int)format.number, error) &&
                  copy_pages(client, path, &writer, &bytes, error);
    Error unheard; /* The server ends an idle backup by itself. */
    if (!client_call(client, "DELETE", path, json_undefined(), arena, NULL, &unheard) && copied)
        terminal_line(stderr, "Note: the copy is whole, but then: %s", unheard.message);
    if (!archive_close(&writer, copied, error))
        return false;
    terminal_line(stdout, "Backed up %s into %s.", human_size(arena, bytes), file);
    return true;
}

static bool check_operand(CommandLine *line, Error *error) {
    return strcmp(line->operand, "-") != 0 ||
           command_misused(line, error, "FILE must be a file, not a standard stream.");
}

static bool run_backup(CommandLine *line, Error *error) {
    ClientOptions server = {0};
    Option options[] = {SERVER_OPTIONS(&server)};
    if (!command_parse(line, options, COUNT_OF(options), error) || !check_operand(line, error))
        return false;
    signal(SIGXFSZ, SIG_IGN);
    Client *client = client_open(&server, error);
    bool ok = client && back_up(client, line->operand, line->arena, error);
    client_close(client);
    return ok;
}

static bool load_operand(void *line, Store *store, Error *error) {
    return archive_load(((CommandLine *)line)->operand, store, error);
}

static bool restore_directory(CommandLine *line, const char *directory, Error *error) {
    if (!staging_create(&(RocksOptions){directory}, load_operand, line, error))
        return false;
    terminal_line(stdout, "Restored. Serve it with: orrery serve --data '%s'", directory);
    return true;
}

/* A store that keeps nothing but this. */
typedef struct {
    Store base;
    uint64_t number_max;
} Census;

static bool take_census(Store *store, const StoreBatch *batch, StoreDurability durability,
                        Error *error) {
    (void)durability, (void)error;
    Census *census = (Census *)store;
    LIST_EACH (edit, &batch->edits)
        census->number_max =
            MAX_OF(census->number_max, partition_row_number_max(edit->key, edit->value));
    return true;
}

/* It all goes into the first set. The nodes spread it over the others while they serve. */
static bool restore_cluster(CommandLine *line, const SliceList *urls, uint64_t number_max,
                            Error *error) {
    ReplicaSetList sets;
    bool ok = stores_open(urls, NULL, line->arena, &sets, error) &&
              whole_store_create(sets.items[0], number_max, load_operand, line, error);
    stores_close(&sets);
    if (ok)
        terminal_line(stdout, "Restored. Serve it with orrery serve and the same --store options.");
    return ok;
}

static bool run_restore(CommandLine *line, Error *error) {
    const char *directory = NULL;
    SliceList urls = {0};
    bool check = false;
    Option options[] = {
        OPTION_TEXT("data", "DIR", &directory,
                    "The data directory to make (default: ./" DEFAULT_DATA_DIRECTORY ")",
                    .from_environment = true),
        OPTION_TEXTS("store", "URL", &urls,
                     "Or a replica set of a new cluster, as for 'orrery serve'; may be repeated",
                     .from_environment = true),
        OPTION_FLAG("check", &check, "Only check that the file is whole"),
    };
    if (!command_parse(line, options, COUNT_OF(options), error) || !check_operand(line, error))
        return false;
    if (directory && urls.count)
        return command_misused(
            line, error,
            "Give --data or --store, not both. ORRERY_DATA and ORRERY_STORE count too.");
    Census census = {{&(StoreMethods){.commit = take_census}}};
    if (!archive_load(line->operand, &census.base, error))
        return false;
    if (check) {
        terminal_line(stdout, "%s is whole.", line->operand);
        return true;
    }
    return urls.count
               ? restore_cluster(line, &urls, census.number_max, error)
               : restore_directory(line, directory ? directory : DEFAULT_DATA_DIRECTORY, error);
}

const Command backup_command = {
    .name = "backup",
    .operand = "FILE",
    .summary = "Copy all of a running server, as of one instant, into a file",
    .details =
        "Writes go on meanwhile. An earlier backup under that name is replaced once the new\n"
        "one is whole. In a cluster, each replica set has an instant of its own.\n\n"
        "Example:\n"
        "  orrery backup friday.orrery\n",
    .run = run_backup,
};

const Command restore_command = {
    .name = "restore",
    .operand = "FILE",
    .summary = "Make a new data directory, or fill a new cluster, from a backup",
    .details = "It needs no server, and never overwrites data. The whole file is checked first.\n\n"
               "Examples:\n"
               "  orrery restore friday.orrery --data restored && orrery serve --data restored\n"
               "  orrery restore friday.orrery --store postgresql://orrery@db1,db2,db3/orrery\n",
    .run = run_restore,
};
