/* store/directory.h: the data directory: who has it open, and which format it is in.
 *
 *   FORMAT   "orrery <version>\n", written once the store below it exists
 *   store/   RocksDB's files
 *   unfinished/   a store that is being filled (store/staging.h) */
#pragma once
#include "base/error.h"

/* Covers every stored form: rows, items, postings and the catalog. */
enum { FORMAT_VERSION = 1 };

typedef struct {
    const char *path; /* Borrowed. */
    int descriptor;   /* Holds the lock. */
    bool is_new;      /* It has no format yet. */
} DataDirectory;

/* Creates it if need be, and locks it against other processes. */
MUST_USE bool directory_open(const char *path, DataDirectory *directory, Error *error);
MUST_USE bool directory_record_format(const DataDirectory *directory, Error *error);
/* True too for a file system that does not say. */
bool directory_has_space(const DataDirectory *directory, uint64_t bytes);
void directory_close(const DataDirectory *directory);
