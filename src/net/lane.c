#include "net/lane.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include "base/memory.h"

typedef struct Worker Worker;
struct Worker {
    Lane *lane;
    pthread_t thread;
    sem_t woken;
    Job *job; /* Handed over with the wake-up; NULL means stop. */
    Worker *next_idle;
};

struct Lane {
    const char *name;
    LaneLimits limits;
    pthread_mutex_t lock;
    Job *first, *last;
    size_t queued;
    Worker *idle; /* A stack: the thread that rested last has the warmest cache. */
    Worker *workers;
    size_t worker_count;
    bool closing;
};

Lane *lane_open(const char *name, LaneLimits limits) {
    Lane *lane = NEW(Lane);
    lane->name = name;
    lane->limits = limits;
    lane->workers = memory_zeroed(limits.threads_max, sizeof(Worker));
    pthread_mutex_init(&lane->lock, NULL);
    return lane;
}

static Job *await_job(Worker *worker) {
    Lane *lane = worker->lane;
    pthread_mutex_lock(&lane->lock);
    Job *job = lane->first;
    bool rests = !job && !lane->closing;
    if (job) {
        lane->first = job->next;
        lane->queued--;
    } else if (rests) {
        worker->next_idle = lane->idle;
        lane->idle = worker;
    }
    pthread_mutex_unlock(&lane->lock);
    if (!rests)
        return job;
    TEMP_FAILURE_RETRY(sem_wait(&worker->woken));
    return worker->job;
}

static void *work(void *argument) {
    Worker *worker = argument;
    pthread_setname_np(pthread_self(), worker->lane->name);
    for (Job *job = worker->job; job; job = await_job(worker))
        job->run(job);
    return NULL;
}

static bool start_worker(Lane *lane, Job *job) {
    if (lane->worker_count == lane->limits.threads_max)
        return false;
    Worker *worker = &lane->workers[lane->worker_count];
    *worker = (Worker){.lane = lane, .job = job};
    sem_init(&worker->woken, 0, 0);
    if (pthread_create(&worker->thread, NULL, work, worker))
        return false;
    lane->worker_count++;
    return true;
}

static bool enqueue(Lane *lane, Job *job) {
    if (lane->queued == lane->limits.queue_max || !lane->worker_count)
        return false;
    job->next = NULL;
    *(lane->first ? &lane->last->next : &lane->first) = job;
    lane->last = job;
    lane->queued++;
    return true;
}

static void wake(Worker *worker, Job *job) {
    worker->job = job;
    sem_post(&worker->woken);
}

bool lane_submit(Lane *lane, Job *job) {
    pthread_mutex_lock(&lane->lock);
    Worker *worker = lane->idle;
    if (worker)
        lane->idle = worker->next_idle;
    bool taken = worker || start_worker(lane, job) || enqueue(lane, job);
    pthread_mutex_unlock(&lane->lock);
    if (worker)
        wake(worker, job);
    return taken;
}

void lane_close(Lane *lane) {
    if (!lane)
        return;
    pthread_mutex_lock(&lane->lock);
    lane->closing = true;
    for (; lane->idle; lane->idle = lane->idle->next_idle)
        wake(lane->idle, NULL);
    pthread_mutex_unlock(&lane->lock);
    for (size_t i = 0; i < lane->worker_count; i++) {
        pthread_join(lane->workers[i].thread, NULL);
        sem_destroy(&lane->workers[i].woken);
    }
    pthread_mutex_destroy(&lane->lock);
    free(lane->workers);
    free(lane);
}
