/* net/lane.h: a bounded pool of threads, started on demand, behind a bounded queue. */
#pragma once
#include "net/server.h"

typedef struct Lane Lane;

typedef struct Job Job;
struct Job {
    void (*run)(Job *job);
    Job *next; /* The lane's until `run` is called. */
};

/* `name`, which is borrowed, is given to the threads. */
Lane *lane_open(const char *name, LaneLimits limits);

/* Never waits. False if the queue is full. Any thread may call it. */
MUST_USE bool lane_submit(Lane *lane, Job *job);

/* Runs what is queued, then joins the threads. Accepts NULL. */
void lane_close(Lane *lane);
