/* engine/write/locks.h: keeps a container's writers of the same items apart. A writer asks for all
 * that it needs at once and is served in its turn, so there are no deadlocks and nobody starves. */
#pragma once
#include <pthread.h>

#include "base/slice.h"

/* Hashes. A collision only makes two writers take turns. */
typedef struct {
    uint64_t key, id; /* An id of 0 claims the whole logical partition. */
} Claim;

/* With an empty `id`, the whole logical partition. */
Claim claim_make(Slice key, Slice id);

static inline bool claims_overlap(Claim a, Claim b) {
    return a.key == b.key && (a.id == b.id || !a.id || !b.id);
}

typedef struct LockRequest LockRequest;
struct LockRequest {
    Claim *claims; /* With none, it claims the whole container. */
    size_t count;
    size_t blockers; /* Earlier requests that it waits for. */
    pthread_cond_t granted;
    LockRequest *prev, *next;
};

typedef struct {
    pthread_mutex_t mutex;
    LockRequest *requests; /* Granted and waiting, oldest first. */
} LockQueue;

void lock_queue_init(LockQueue *queue);
void lock_queue_destroy(LockQueue *queue);

/* Sorts the claims, and borrows them and `request` until the release. */
void lock_acquire(LockQueue *queue, LockRequest *request, Claim *claims, size_t count);
void lock_release(LockQueue *queue, LockRequest *request);
/* Returns once all who asked before now have released. */
void lock_await_earlier(LockQueue *queue);
