/* engine/write/writer.h: the way of every write: lock, draft, commit, unlock. The locks are the
 * container's and not a range's, so a writer that a split overtakes just commits to the new range.
 */
#pragma once
#include "engine/container/life.h"
#include "engine/write/draft.h"

typedef struct {
    const Container *container; /* The latest that it knows of: open drafts on this one. */
    Arena *arena;
    LockRequest lock;
    ContainerList outdated; /* Earlier ones, which drafts may still point into. */
} Writer;

/* Waits for the claims. On success the writer must be ended, and may not be moved. */
MUST_USE bool writer_begin(Writer *writer, const Container *opened, Claim *claims, size_t count,
                           Arena *arena, Error *error);

/* Commits and closes each draft, with one sync for each range. They touch different items, and each
 * succeeds or fails alone: see its `commit`. */
void writer_commit(Writer *writer, Draft *const *drafts, size_t count);
MUST_USE bool writer_commit_one(Writer *writer, Draft *draft, Error *error);

void writer_end(Writer *writer);
