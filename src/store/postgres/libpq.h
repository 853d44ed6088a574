/* store/postgres/libpq.h: libpq, loaded on first use because linking it would slow every start. */
#pragma once
#include <libpq-fe.h>

#include "base/error.h"

/* clang-format off */
#define LIBPQ_FUNCTIONS(X)                                                                         \
    X(PQconninfoParse) X(PQconninfoFree) X(PQconnectStartParams) X(PQconnectPoll) X(PQfinish)      \
    X(PQstatus) X(PQsocket) X(PQhost) X(PQport) X(PQerrorMessage) X(PQsetnonblocking)              \
    X(PQsetNoticeReceiver) X(PQsendQuery) X(PQsendPrepare) X(PQsendQueryPrepared) X(PQflush)       \
    X(PQconsumeInput) X(PQisBusy) X(PQgetResult) X(PQresultStatus) X(PQresultErrorField)           \
    X(PQntuples) X(PQgetvalue) X(PQgetlength) X(PQgetisnull) X(PQclear)
/* clang-format on */
#define LIBPQ_MEMBER(name) __typeof__(name) *(name);

typedef struct {
    LIBPQ_FUNCTIONS(LIBPQ_MEMBER)
} Libpq;

/* Filled by the first libpq_load that succeeds. */
extern Libpq pq;

MUST_USE bool libpq_load(Error *error);
