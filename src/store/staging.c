#include "store/staging.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

#include "store/directory.h"

/* Inside the directory, which may be a mount point or have a parent that is not ours. */
#define STAGE "unfinished"

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_tree(const char *path) {
    nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static bool fill_stage(const RocksOptions *options, StoreFiller fill, void *context, Error *error) {
    Store *store = rocks_open(options, error);
    /* A synced commit makes all before it durable. */
    bool ok = store && fill(context, store, error) &&
              store_commit(store, &(StoreBatch){0}, STORE_SYNCED, error);
    store_close(store);
    return ok;
}

static bool move_into_place(const DataDirectory *directory, Error *error) {
    int at = directory->descriptor;
    if (renameat(at, STAGE "/store", at, "store") != 0)
        return error_internal(error, "Cannot write to the data directory '%s': %s.",
                              directory->path, strerror(errno));
    return directory_record_format(directory, error);
}

bool staging_create(const RocksOptions *options, StoreFiller fill, void *context, Error *error) {
    DataDirectory directory;
    if (!directory_open(options->directory, &directory, error))
        return false;
    bool ok = (directory.is_new && faccessat(directory.descriptor, "store", F_OK, 0) != 0) ||
              error_status(error, STATUS_CONFLICT,
                           "'%s' already holds data. Name a new directory, or move this one away.",
                           directory.path);
    if (ok) {
        Arena arena = {0};
        RocksOptions stage = *options;
        stage.directory = arena_printf(&arena, "%s/" STAGE, directory.path).data;
        remove_tree(stage.directory);
        ok = fill_stage(&stage, fill, context, error) && move_into_place(&directory, error);
        remove_tree(stage.directory);
        arena_free(&arena);
    }
    directory_close(&directory);
    return ok;
}
