#include "base/log.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

static _Atomic LogLevel least_level = LOG_INFO;

void log_set_level(LogLevel least) {
    least_level = least;
}

void log_write(LogLevel level, const char *format, ...) {
    static const char *const level_names[] = {"debug", "info", "warning", "error"};
    assert(level < LOG_SILENT);
    if (level < least_level)
        return;

    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    for (char *at = message; *at; at++)
        if (iscntrl((unsigned char)*at))
            *at = ' ';

    char stamp[32];
    struct tm parts;
    time_t now = time(NULL);
    strftime(stamp, sizeof stamp, "%FT%TZ", gmtime_r(&now, &parts));
    fprintf(stderr, "%s %s: %s\n", stamp, level_names[level], message);
}
