#include "cli/backup/archive.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bytes.h"
#include "store/directory.h"

#define TITLE "orrery backup "

enum { PAGE_SIZE_LIMIT = 256 * MB, TITLE_SIZE_MAX = 32 };

static bool fail_to_write(const ArchiveWriter *writer, Error *error) {
    return error_internal(error, "Cannot write '%s': %s.", writer->path, strerror(errno));
}

bool archive_create(ArchiveWriter *writer, Arena *arena, const char *path, int format,
                    Error *error) {
    *writer =
        (ArchiveWriter){path, (char *)arena_printf(arena, "%s.unfinished-XXXXXX", path).data, -1};
    struct stat status;
    if (stat(path, &status) == 0 && !(S_ISREG(status.st_mode) && archive_is_likely(path)) &&
        !(S_ISREG(status.st_mode) && status.st_size == 0))
        return error_bad_request(error, "'%s' exists and is not a backup, so it is left alone.",
                                 path);
    writer->descriptor = mkostemp(writer->unfinished_path, O_CLOEXEC);
    if (writer->descriptor >= 0)
        writer->file = gzdopen(dup(writer->descriptor), "wb1");
    return (writer->file && gzprintf(writer->file, TITLE "%d\n", format) > 0) ||
           fail_to_write(writer, error);
}

bool archive_add_page(ArchiveWriter *writer, Slice rows, Error *error) {
    uint64_t size = htobe64(rows.size);
    return (gzfwrite(&size, sizeof size, 1, writer->file) &&
            gzfwrite(rows.data, 1, rows.size, writer->file) == rows.size) ||
           fail_to_write(writer, error);
}

static bool publish(ArchiveWriter *writer) {
    if (fsync(writer->descriptor) != 0 || rename(writer->unfinished_path, writer->path) != 0)
        return false;
    int folder = open(dirname(writer->unfinished_path), O_DIRECTORY | O_CLOEXEC);
    fsync(folder);
    close(folder);
    return true;
}

bool archive_close(ArchiveWriter *writer, bool keep, Error *error) {
    if (writer->descriptor < 0)
        return false;
    bool flushed = gzclose(writer->file) == Z_OK;
    keep = keep && ((flushed && publish(writer)) || fail_to_write(writer, error));
    if (!keep)
        unlink(writer->unfinished_path);
    close(writer->descriptor);
    return keep;
}

/* zlib passes a file that is not compressed straight through, and that has no checksum. */
static bool read_title(gzFile file, int64_t *format) {
    char title[TITLE_SIZE_MAX];
    return gzgets(file, title, sizeof title) && !gzdirect(file) &&
           slice_starts_with(slice_of(title), SLICE(TITLE)) &&
           slice_to_int(slice_trim(slice_of(title + strlen(TITLE))), format);
}

bool archive_is_likely(const char *path) {
    gzFile file = gzopen(path, "rbe");
    int64_t format;
    bool likely = file && read_title(file, &format);
    gzclose(file);
    return likely;
}

static bool fail_to_read(gzFile file, const char *otherwise, Error *error) {
    int code;
    gzerror(file, &code);
    return error_bad_request(error, "%s.",
                             code == Z_ERRNO        ? strerror(errno)
                             : code == Z_BUF_ERROR  ? "It is cut short"
                             : code == Z_DATA_ERROR ? "It is damaged"
                                                    : otherwise);
}

static bool read_page(gzFile file, Arena *arena, Slice *rows, Error *error) {
    uint64_t size;
    if (!gzfread(&size, sizeof size, 1, file))
        return fail_to_read(file, "It is cut short", error);
    size = be64toh(size);
    if (size > PAGE_SIZE_LIMIT)
        return error_bad_request(error, "It is damaged.");
    char *bytes = arena_alloc(arena, size + 1);
    *rows = slice_make(bytes, size);
    return gzfread(bytes, 1, size, file) == size || fail_to_read(file, "It is damaged", error);
}

static bool load_page(Slice rows, Store *store, Arena *arena, Error *error) {
    StoreBatch batch = {arena};
    ByteReader reader = {rows};
    while (reader.rest.size) {
        Slice key = take_sized(&reader), value = take_sized(&reader);
        store_put(&batch, key, value);
    }
    if (reader.failed)
        return error_bad_request(error, "It is damaged.");
    return store_commit(store, &batch, STORE_LAZY, error);
}

/* Reading past the last page makes zlib check the CRC. */
static bool read_end(gzFile file, Error *error) {
    int code, extra = gzgetc(file);
    gzerror(file, &code);
    return (extra < 0 && code == Z_OK) || fail_to_read(file, "It is damaged", error);
}

static bool load(gzFile file, Store *store, Error *error) {
    int64_t format;
    if (!read_title(file, &format))
        return fail_to_read(file, "It is not a file that 'orrery backup' wrote", error);
    if (format != FORMAT_VERSION)
        return error_bad_request(error,
                                 "It has the format version %lld, and this build reads only %d.",
                                 (long long)format, FORMAT_VERSION);
    Arena arena = {0};
    Slice rows = {0};
    bool ok;
    do {
        arena_reset(&arena);
        ok = read_page(file, &arena, &rows, error) && load_page(rows, store, &arena, error);
    } while (ok && rows.size);
    arena_free(&arena);
    return ok && read_end(file, error);
}

bool archive_load(const char *path, Store *store, Error *error) {
    gzFile file = gzopen(path, "rbe");
    bool ok = file ? load(file, store, error) : error_bad_request(error, "%s.", strerror(errno));
    gzclose(file);
    return ok || error_wrap(error, "Cannot restore '%s'", path);
}
