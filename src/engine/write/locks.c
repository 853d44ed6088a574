#include "engine/write/locks.h"

#include <stdlib.h>
#include <utlist.h>

Claim claim_make(Slice key, Slice id) {
    return (Claim){slice_hash(key, 0), id.size ? slice_hash(id, 0) | 1 : 0};
}

static int claim_order(const void *left, const void *right) {
    const Claim *a = left, *b = right;
    return a->key != b->key ? ORDER_OF(a->key, b->key) : ORDER_OF(a->id, b->id);
}

/* A whole key sorts before that key's ids, so walking both lists in step cannot miss it. */
static bool conflict(const LockRequest *a, const LockRequest *b) {
    for (size_t i = 0, j = 0; i < a->count && j < b->count;) {
        if (claims_overlap(a->claims[i], b->claims[j]))
            return true;
        ++*(claim_order(&a->claims[i], &b->claims[j]) < 0 ? &i : &j);
    }
    return !a->count || !b->count;
}

void lock_queue_init(LockQueue *queue) {
    pthread_mutex_init(&queue->mutex, NULL);
}

void lock_queue_destroy(LockQueue *queue) {
    assert(!queue->requests);
    pthread_mutex_destroy(&queue->mutex);
}

void lock_acquire(LockQueue *queue, LockRequest *request, Claim *claims, size_t count) {
    if (count > 1)
        qsort(claims, count, sizeof *claims, claim_order);
    *request = (LockRequest){claims, count, .granted = PTHREAD_COND_INITIALIZER};
    pthread_mutex_lock(&queue->mutex);
    for (const LockRequest *earlier = queue->requests; earlier; earlier = earlier->next)
        request->blockers += conflict(earlier, request);
    DL_APPEND(queue->requests, request);
    while (request->blockers)
        pthread_cond_wait(&request->granted, &queue->mutex);
    pthread_mutex_unlock(&queue->mutex);
}

void lock_release(LockQueue *queue, LockRequest *request) {
    pthread_mutex_lock(&queue->mutex);
    for (LockRequest *later = request->next; later; later = later->next)
        if (later->blockers && conflict(request, later) && --later->blockers == 0)
            pthread_cond_signal(&later->granted);
    assert(request != queue->requests || request->next || request->prev == request);
    DL_DELETE(queue->requests, request);
    pthread_mutex_unlock(&queue->mutex);
    pthread_cond_destroy(&request->granted);
}

void lock_await_earlier(LockQueue *queue) {
    LockRequest everything;
    lock_acquire(queue, &everything, NULL, 0);
    lock_release(queue, &everything);
}
