#include <errno.h>
#include <fcntl.h>
#include <seccomp.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "script/sandbox.h"
#include "script/worker/worker.h"

/* QuickJS enforces the memory limit; this backs it up. Sanitizers map terabytes of their own. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define DATA_SIZE_MAX RLIM_INFINITY
#else
#define DATA_SIZE_MAX (3 * SCRIPT_MEMORY_MAX_MB * MB)
#endif

static const struct {
    int resource;
    rlim_t most;
} limits[] = {
    {RLIMIT_DATA, DATA_SIZE_MAX},
    {RLIMIT_NOFILE, 0},
    {RLIMIT_FSIZE, 0},
    {RLIMIT_NPROC, 0},
    {RLIMIT_CORE, 0},
};

/* Its channel, memory, the time and leaving. Every other system call fails. */
static const char *const allowed_calls[] = {
    "recv",          "recvfrom",        "sendmsg",      "brk",
    "mmap",          "mmap2",           "mremap",       "munmap",
    "mprotect",      "madvise",         "futex",        "getrandom",
    "exit",          "exit_group",      "time",         "gettimeofday",
    "clock_gettime", "clock_gettime64", "rt_sigreturn", "restart_syscall",
};

/* Some kernels and emulators have no seccomp. Scripts still reach nothing there, since QuickJS is
 * loaded without its modules for files and processes. */
static void filter_system_calls(void) {
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    bool complete = filter != NULL;
    for (size_t i = 0; complete && i < COUNT_OF(allowed_calls); i++)
        complete = seccomp_rule_add(filter, SCMP_ACT_ALLOW,
                                    seccomp_syscall_resolve_name(allowed_calls[i]), 0) == 0;
    if (complete)
        seccomp_load(filter);
    seccomp_release(filter);
}

bool script_worker_confine(void) {
    prctl(PR_SET_NAME, "orrery-script");
    closefrom(WORKER_DESCRIPTORS);
    /* When the server's end closes, SIGIO ends this process even in the middle of a script.
     * PR_SET_PDEATHSIG would fire as soon as the thread that started it ended. */
    if (fcntl(WORKER_LIFELINE, F_SETOWN, getpid()) != 0 ||
        fcntl(WORKER_LIFELINE, F_SETFL, O_ASYNC | O_NONBLOCK) != 0)
        return false;
    char byte;
    if (read(WORKER_LIFELINE, &byte, 1) == 0)
        return false;

    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        struct rlimit limit;
        if (getrlimit(limits[i].resource, &limit) != 0)
            return false;
        limit.rlim_cur = limit.rlim_max = MIN_OF(limit.rlim_cur, limits[i].most);
        if (setrlimit(limits[i].resource, &limit) != 0)
            return false;
    }
    tzset();
    filter_system_calls();
    return true;
}
