/* Group commit. Callers queue up; the first becomes the partition's one writer, commits for all who
 * are waiting with a single sync, and passes the role to whoever queued meanwhile. */
#include <semaphore.h>

#include "partition/stage.h"

struct Waiter {
    Waiter *next;
    sem_t woken;
    bool is_writer;  /* Why it was woken: otherwise its commits are done. */
    Commit *commits; /* NULL for a hold. */
    size_t count;
};

/* Queues the waiter. True if it is now the writer, at the head of the queue. */
static bool await_turn(Partition *partition, Waiter *waiter) {
    sem_init(&waiter->woken, 0, 0);
    pthread_mutex_lock(&partition->lock);
    *(partition->last_waiter ? &partition->last_waiter->next : &partition->first_waiter) = waiter;
    partition->last_waiter = waiter;
    bool must_wait = partition->has_writer;
    partition->has_writer = true;
    pthread_mutex_unlock(&partition->lock);

    while (must_wait && sem_wait(&waiter->woken) != 0)
        continue;
    sem_destroy(&waiter->woken);
    return !must_wait || waiter->is_writer;
}

/* Takes off the queue a hold alone, or every commit up to the next hold. */
static Waiter *take_group(Partition *partition) {
    pthread_mutex_lock(&partition->lock);
    Waiter *first = partition->first_waiter, *last = first;
    while (first->commits && last->next && last->next->commits)
        last = last->next;
    partition->first_waiter = last->next;
    if (!last->next)
        partition->last_waiter = NULL;
    last->next = NULL;
    pthread_mutex_unlock(&partition->lock);
    return first;
}

static void pass_turn(Partition *partition) {
    pthread_mutex_lock(&partition->lock);
    Waiter *next = partition->first_waiter;
    partition->has_writer = next != NULL;
    pthread_mutex_unlock(&partition->lock);
    if (next) {
        next->is_writer = true;
        sem_post(&next->woken);
    }
}

static void read_ahead(const Stage *stage, const Waiter *group) {
    SliceList keys = {0};
    for (const Waiter *waiter = group; waiter; waiter = waiter->next)
        for (size_t i = 0; i < waiter->count; i++)
            stage_foresee(stage, &waiter->commits[i], &keys);
    view_expect(stage->view, &keys);
}

static bool write_group(Partition *partition, Waiter *group, Error *error) {
    if (partition->retired)
        return error_set(error, STATUS_GONE, SUBSTATUS_RANGE_GONE,
                         "The partition key range has been split or merged.");
    View *view = partition_view(partition, error);
    if (!view)
        return false;
    Arena arena = {0};
    Stage stage = stage_begin(view, &arena);
    if (view_is_remote(view))
        read_ahead(&stage, group);
    /* The log stays in time order even if the clock is set back. */
    int64_t now_s = clock_unix_s(partition->options.clock);
    now_s = MAX_OF(now_s, stage.state.committed_s);
    for (Waiter *waiter = group; waiter; waiter = waiter->next)
        for (Commit *commit = waiter->commits; commit < waiter->commits + waiter->count; commit++) {
            commit->lsn = stage.state.lsn + 1;
            commit->refused = !stage_commit(&stage, commit, now_s, commit->error);
        }
    bool ok = stage.state.lsn == view->state.lsn || stage_write(&stage, STORE_SYNCED, error);
    view_close(view);
    arena_free(&arena);
    return ok;
}

static void fail_group(Waiter *group, const Error *error) {
    for (Waiter *waiter = group; waiter; waiter = waiter->next)
        for (size_t i = 0; i < waiter->count; i++) {
            waiter->commits[i].refused = true;
            *waiter->commits[i].error = *error;
        }
}

void partition_commit(Partition *partition, Commit *commits, size_t count) {
    assert(commits && count);
    Waiter self = {.commits = commits, .count = count};
    if (!await_turn(partition, &self))
        return;

    Waiter *group = take_group(partition);
    Error error;
    bool written = write_group(partition, group, &error);
    if (!written)
        fail_group(group, &error);
    pass_turn(partition);
    for (Waiter *follower = group->next, *next; follower; follower = next) {
        next = follower->next; /* It is gone as soon as it is woken. */
        sem_post(&follower->woken);
    }

    /* Writers pay for their own index work rather than outrun it. A failure will be met again. */
    bool worked = false;
    if (written && postings_is_behind(partition->postings))
        (void)!postings_maintain(partition->postings, false, &worked, &error);
}

void partition_hold(Partition *partition) {
    Waiter self = {0};
    bool is_writer = await_turn(partition, &self);
    assert(is_writer);
    take_group(partition);
}

void partition_release(Partition *partition, bool retire) {
    partition->retired |= retire;
    pass_turn(partition);
}
