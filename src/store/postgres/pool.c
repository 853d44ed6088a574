#include "store/postgres/pool.h"

#include <pthread.h>

#include "base/buffer.h"
#include "base/memory.h"

/* A standby is only a convenience, so it is given less time and asked less often. */
enum {
    PRIMARY_DIAL_MS = 2500,
    PRIMARY_REST_MS = 100,
    STANDBY_DIAL_MS = 1000,
    STANDBY_REST_MS = 5000,
};

enum { NS_PER_MS = 1000000, NS_PER_S = 1000000000 };

typedef struct {
    Connection *connection;
    size_t server;
    uint64_t generation;
} Loan;

struct Pool {
    const Servers *servers;
    const char *standby_region;
    size_t capacity;

    pthread_mutex_t lock;
    pthread_cond_t returned;
    size_t lent_count, idle_count;
    Loan *idle;
    uint64_t generation; /* Rises when a connection fails: its fellows are no better. */
    uint32_t favoured;
    bool is_down; /* Then only the watcher dials, and `failure` is the answer. */
    Error failure;
    bool has_watcher, is_closing;
    pthread_t watcher;
    pthread_cond_t closing;
};

Pool *pool_open(const Servers *servers, const char *standby_region, size_t capacity) {
    Pool *pool = NEW(Pool);
    *pool = (Pool){servers,
                   standby_region,
                   capacity,
                   PTHREAD_MUTEX_INITIALIZER,
                   PTHREAD_COND_INITIALIZER,
                   .closing = PTHREAD_COND_INITIALIZER};
    pool->idle = memory_zeroed(capacity, sizeof *pool->idle);
    return pool;
}

static void close_idle(Pool *pool) {
    while (pool->idle_count)
        connection_close(pool->idle[--pool->idle_count].connection);
}

void pool_close(Pool *pool) {
    if (!pool)
        return;
    assert(!pool->lent_count);
    pthread_mutex_lock(&pool->lock);
    pool->is_closing = true;
    pthread_cond_signal(&pool->closing);
    pthread_mutex_unlock(&pool->lock);
    if (pool->has_watcher)
        pthread_join(pool->watcher, NULL);
    close_idle(pool);
    free(pool->idle);
    free(pool);
}

static void describe_absence(const Pool *pool, const Dial *dial, Error *error) {
    Buffer reasons = {0};
    for (size_t i = 0; i < pool->servers->count; i++) {
        const Greeting *server = &dial->greetings[i];
        buffer_printf(&reasons, " %s: %s.", server->address,
                      !server->has_answered ? server->failure
                      : server->is_standby  ? "a standby"
                                            : "the primary");
    }
    error_fill(error, STATUS_UNAVAILABLE, SUBSTATUS_NONE, "No PostgreSQL %s can be reached.%s",
               pool->standby_region ? "standby of this region" : "primary", buffer_text(&reasons));
    buffer_free(&reasons);
}

static struct timespec time_after(int64_t wait_ms) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t ns = now.tv_nsec + wait_ms * NS_PER_MS;
    return (struct timespec){now.tv_sec + ns / NS_PER_S, ns % NS_PER_S};
}

/* With the lock held, which it lets go of meanwhile. Without a connection, it notes the failure. */
static bool dial_once(Pool *pool, Loan *loan) {
    bool for_standby = pool->standby_region != NULL;
    Dial dial = {for_standby ? DIAL_STANDBY : DIAL_PRIMARY, pool->standby_region, pool->favoured,
                 for_standby ? STANDBY_DIAL_MS : PRIMARY_DIAL_MS};
    pthread_mutex_unlock(&pool->lock);
    PGconn *link = dial_servers(pool->servers, &dial);
    pthread_mutex_lock(&pool->lock);
    if (!link) {
        describe_absence(pool, &dial, &pool->failure);
        return false;
    }
    pool->favoured = 1U << dial.chosen;
    *loan = (Loan){connection_open(link), dial.chosen, pool->generation};
    return true;
}

static void *watch(void *context) {
    Pool *pool = context;
    Loan loan = {0};
    pthread_mutex_lock(&pool->lock);
    do {
        struct timespec rested =
            time_after(pool->standby_region ? STANDBY_REST_MS : PRIMARY_REST_MS);
        if (!pool->is_closing)
            pthread_cond_clockwait(&pool->closing, &pool->lock, CLOCK_MONOTONIC, &rested);
    } while (!pool->is_closing && !dial_once(pool, &loan));
    connection_close(loan.connection);
    pool->is_down = false;
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

/* With the lock held. */
static bool connect_anew(Pool *pool, Loan *loan, Error *error) {
    if (!pool->is_down && dial_once(pool, loan))
        return true;
    if (!pool->is_down) {
        if (pool->has_watcher)
            pthread_join(pool->watcher, NULL);
        pool->is_down = pool->has_watcher = pthread_create(&pool->watcher, NULL, watch, pool) == 0;
    }
    *error = pool->failure;
    return false;
}

Connection *pool_connect(Pool *pool, Error *error) {
    Loan loan;
    pthread_mutex_lock(&pool->lock);
    bool ok = connect_anew(pool, &loan, error);
    pthread_mutex_unlock(&pool->lock);
    return ok ? loan.connection : NULL;
}

static bool await_turn(Pool *pool, Error *error) {
    struct timespec deadline = time_after(SILENCE_MS);
    while (pool->lent_count == pool->capacity)
        if (pthread_cond_clockwait(&pool->returned, &pool->lock, CLOCK_MONOTONIC, &deadline))
            return error_status(error, STATUS_UNAVAILABLE,
                                "All %zu connections to PostgreSQL are busy.", pool->capacity);
    pool->lent_count++;
    return true;
}

static void end_turn(Pool *pool) {
    pool->lent_count--;
    pthread_cond_signal(&pool->returned);
}

static bool borrow(Pool *pool, Loan *loan, Error *error) {
    pthread_mutex_lock(&pool->lock);
    bool ok = await_turn(pool, error);
    if (ok && pool->idle_count)
        *loan = pool->idle[--pool->idle_count];
    else if (ok && !(ok = connect_anew(pool, loan, error)))
        end_turn(pool);
    pthread_mutex_unlock(&pool->lock);
    return ok;
}

static void give_back(Pool *pool, Loan loan, Outcome outcome) {
    bool is_sound = outcome == OUTCOME_DONE || outcome == OUTCOME_REFUSED;
    pthread_mutex_lock(&pool->lock);
    if (!is_sound && loan.generation == pool->generation) {
        pool->generation++;
        /* A deposed primary may go on calling itself one, so the others are asked first. */
        pool->favoured = ~(1U << loan.server);
        close_idle(pool);
    }
    if (loan.generation == pool->generation)
        pool->idle[pool->idle_count++] = loan;
    else
        connection_close(loan.connection);
    end_turn(pool);
    pthread_mutex_unlock(&pool->lock);
}

PGresult *pool_run(Pool *pool, const Statement *statement, const Arguments *arguments,
                   Error *error) {
    PGresult *result = NULL;
    Loan loan;
    for (int tries = 0; tries < 2 && borrow(pool, &loan, error); tries++) {
        Outcome outcome = connection_run(loan.connection, statement, arguments, &result, error);
        give_back(pool, loan, outcome);
        if (outcome != OUTCOME_UNSENT &&
            (outcome != OUTCOME_BROKEN || statement->kind == STATEMENT_ONCE))
            break;
    }
    return result;
}
