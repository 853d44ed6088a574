/* script/worker/worker.h: the process in which scripts run. */
#pragma once
#include "base/macros.h"

/* Set in a worker's environment. */
#define WORKER_VARIABLE "ORRERY_SCRIPT_WORKER"

/* The only descriptors that it keeps. */
enum { WORKER_CHANNEL, WORKER_LIFELINE, WORKER_DESCRIPTORS };

_Noreturn void script_worker_main(void);

/* Gives up files, the network and new processes for good, and ties its life to the server's. */
MUST_USE bool script_worker_confine(void);
