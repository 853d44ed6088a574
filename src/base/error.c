#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/encoding.h"

static const struct {
    Status status;
    const char *name;
} status_names[] = {
    {STATUS_OK, "OK"},
    {STATUS_CREATED, "Created"},
    {STATUS_ACCEPTED, "Accepted"},
    {STATUS_NO_CONTENT, "NoContent"},
    {STATUS_MULTI_STATUS, "MultiStatus"},
    {STATUS_FOUND, "Found"},
    {STATUS_NOT_MODIFIED, "NotModified"},
    {STATUS_BAD_REQUEST, "BadRequest"},
    {STATUS_UNAUTHORIZED, "Unauthorized"},
    {STATUS_FORBIDDEN, "Forbidden"},
    {STATUS_NOT_FOUND, "NotFound"},
    {STATUS_METHOD_NOT_ALLOWED, "MethodNotAllowed"},
    {STATUS_TIMEOUT, "RequestTimeout"},
    {STATUS_CONFLICT, "Conflict"},
    {STATUS_GONE, "Gone"},
    {STATUS_PRECONDITION_FAILED, "PreconditionFailed"},
    {STATUS_TOO_LARGE, "RequestEntityTooLarge"},
    {STATUS_LOCKED, "Locked"},
    {STATUS_FAILED_DEPENDENCY, "FailedDependency"},
    {STATUS_THROTTLED, "TooManyRequests"},
    {STATUS_HEADERS_TOO_LARGE, "RequestHeaderFieldsTooLarge"},
    {STATUS_RETRY_WITH, "RetryWith"},
    {STATUS_INTERNAL, "InternalServerError"},
    {STATUS_NOT_IMPLEMENTED, "NotImplemented"},
    {STATUS_UNAVAILABLE, "ServiceUnavailable"},
    {STATUS_INSUFFICIENT_STORAGE, "InsufficientStorage"},
};

const char *status_name(Status status) {
    for (size_t i = 0; i < COUNT_OF(status_names); i++)
        if (status_names[i].status == status)
            return status_names[i].name;
    return "Unknown";
}

/* A message may quote bad input, or be cut inside a character; it must still print as JSON. */
static void mend_utf8(char *message) {
    for (Slice rest = slice_of(message); rest.size;) {
        rest = slice_skip(rest, utf8_valid_size(rest));
        if (rest.size)
            message[rest.data - message] = '?';
    }
}

void error_fill(Error *error, Status status, Substatus substatus, const char *format, ...) {
    Error filled = {.status = status, .substatus = substatus}; /* Arguments may alias *error. */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(filled.message, sizeof filled.message, format, arguments);
    va_end(arguments);
    mend_utf8(filled.message);
    *error = filled;
}

void error_prefix(Error *error, const char *format, ...) {
    char context[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    uint32_t retry_after_ms = error->retry_after_ms;
    uint64_t elsewhere = error->elsewhere;
    error_fill(error, error->status, error->substatus, "%s: %s", context, error->message);
    error->retry_after_ms = retry_after_ms;
    error->elsewhere = elsewhere;
}
