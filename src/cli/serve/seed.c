#include "cli/serve/seed.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/random.h"
#include "cli/backup/archive.h"
#include "cli/import.h"
#include "cli/serve/node.h"
#include "store/staging.h"
#include "json/text.h"

enum { LIST_SIZE_MAX = MB, KEY_SIZE = 64 };

typedef LIST(const char *) Arguments;

static bool read_list(Arena *arena, const char *path, Json *list, Error *error) {
    FILE *file = fopen(path, "re");
    if (!file)
        return error_bad_request(error, "%s.", strerror(errno));
    char *bytes = arena_alloc(arena, LIST_SIZE_MAX);
    Slice text = slice_make(bytes, fread(bytes, 1, LIST_SIZE_MAX, file));
    fclose(file);
    if (slice_starts_with(text, SLICE("\xEF\xBB\xBF")))
        text = slice_skip(text, 3);
    if (!json_parse(arena, text, list, error))
        return error_wrap(error, "It is neither a backup nor a JSON list of imports");
    return list->type == JSON_ARRAY ||
           error_bad_request(error,
                             "It must be a list, such as "
                             "[{\"file\": \"a.csv\", \"db\": \"shop\", \"container\": \"a\"}].");
}

static void add_option(Arena *arena, Arguments *arguments, Slice name, Json value) {
    JSON_EACH (repeated, value)
        add_option(arena, arguments, name, repeated.value);
    if (value.type == JSON_ARRAY || (value.type == JSON_BOOLEAN && !value.boolean))
        return;
    Slice text = value.type == JSON_STRING ? json_text(value) : json_to_text(arena, value);
    Slice option = json_is_true(value)
                       ? arena_printf(arena, "--%.*s", SLICE_ARGS(name))
                       : arena_printf(arena, "--%.*s=%.*s", SLICE_ARGS(name), SLICE_ARGS(text));
    LIST_PUSH(arena, arguments, option.data);
}

/* An entry's properties are the options of `orrery import`. Its file is relative to the list. */
static bool import_entry(Arena *arena, const char *folder, Json entry, const char *connection,
                         Error *error) {
    Slice file = json_text(json_field(entry, "file"));
    if (!file.size)
        return error_bad_request(error, "It names no \"file\".");
    Arguments arguments = {0};
    LIST_PUSH(arena, &arguments, "import");
    LIST_PUSH(arena, &arguments, connection);
    JSON_EACH (member, entry)
        if (!slice_is(member.name, "file"))
            add_option(arena, &arguments, member.name, member.value);
    LIST_PUSH(arena, &arguments, "--");
    LIST_PUSH(
        arena, &arguments,
        arena_printf(arena, "%s/%.*s", file.data[0] == '/' ? "" : folder, SLICE_ARGS(file)).data);
    LIST_PUSH(arena, &arguments, NULL);
    CommandLine line = {&import_command, (int)arguments.count - 1, arguments.items, arena};
    return import_command.run(&line, error);
}

/* Through a server of its own, unthrottled and with a key that nobody else has, so that no client
 * ever sees part of the seed. */
static bool import_list(ServeSettings settings, Store *store, Arena *arena, Error *error) {
    Json list;
    HttpListener listener;
    if (!read_list(arena, settings.seed, &list, error) ||
        !http_listener_open(&listener, "127.0.0.1", 0, error))
        return false;
    uint8_t key[KEY_SIZE];
    random_secure(key, sizeof key);
    settings.engine.server_key = slice_make(key, sizeof key);
    settings.engine.throttle = false;
    settings.api.record_path = NULL;
    Buffer connection = buffer_in(arena);
    buffer_printf(
        &connection,
        "--connection-string=AccountEndpoint=http://127.0.0.1:%u/;AccountKey=", listener.port);
    base64_encode(&connection, settings.engine.server_key);
    const char *folder = dirname((char *)arena_copy(arena, slice_of(settings.seed)).data);

    Certificate *certificate = certificate_open_generated(NULL, error);
    Node node = {0};
    bool ok = certificate &&
              node_start(&node, &settings, &(Backing){store}, certificate, &listener, error);
    for (JsonMember entry = json_members(list); ok && json_next(&entry);)
        ok = import_entry(arena, folder, entry.value, buffer_text(&connection), error) ||
             error_wrap(error, "Entry %zu", entry.index + 1);
    node_stop(&node);
    certificate_close(certificate);
    http_listener_close(&listener);
    return ok;
}

typedef struct {
    const ServeSettings *settings;
    bool begun;
} Seeding;

static bool fill(void *context, Store *store, Error *error) {
    Seeding *seeding = context;
    const char *path = seeding->settings->seed;
    seeding->begun = true;
    if (archive_is_likely(path))
        return archive_load(path, store, error);
    /* The imports would take these as a second server to talk to. The settings have been read. */
    unsetenv("ORRERY_ENDPOINT");
    unsetenv("ORRERY_ACCOUNT_KEY");
    Arena arena = {0};
    bool ok = import_list(*seeding->settings, store, &arena, error);
    arena_free(&arena);
    return ok || error_wrap(error, "The seed '%s'", path);
}

Store *seed_open_store(const ServeSettings *settings, Error *error) {
    Seeding seeding = {settings};
    bool in_memory = !settings->store.directory;
    if (settings->seed && !in_memory && !staging_create(&settings->store, fill, &seeding, error)) {
        if (seeding.begun || error->status != STATUS_CONFLICT)
            return NULL;
        log_write(LOG_INFO, "The data directory is not new, so the seed is not loaded.");
    }
    Store *store = rocks_open(&settings->store, error);
    if (store && settings->seed && in_memory && !fill(&seeding, store, error)) {
        store_close(store);
        return NULL;
    }
    return store;
}
