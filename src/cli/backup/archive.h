/* cli/backup/archive.h: the backup file. It is one gzip stream, whose CRC covers all of this:
 *
 *   "orrery backup <format version>\n"
 *   pages, each a 64-bit size and that many bytes of rows (engine/backup.h)
 *   a page of size 0 */
#pragma once
#include <zlib.h>

#include "store/store.h"

typedef struct {
    const char *path;
    char *unfinished_path;
    int descriptor;
    gzFile file;
} ArchiveWriter;

/* Writes beside `path`, readable by the owner alone. Close it after a failure too. */
MUST_USE bool archive_create(ArchiveWriter *writer, Arena *arena, const char *path, int format,
                             Error *error);
MUST_USE bool archive_add_page(ArchiveWriter *writer, Slice rows, Error *error);
/* With `keep`, syncs the file and gives it its name. Otherwise removes it, and is false. */
MUST_USE bool archive_close(ArchiveWriter *writer, bool keep, Error *error);

/* By its first bytes alone. */
bool archive_is_likely(const char *path);
/* Puts every row into `store`, unsynced. */
MUST_USE bool archive_load(const char *path, Store *store, Error *error);
