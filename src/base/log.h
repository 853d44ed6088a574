/* base/log.h: one line per event, on standard error. Any thread may write. */
#pragma once
#include "base/macros.h"

typedef enum { LOG_DEBUG, LOG_INFO, LOG_WARNING, LOG_ERROR, LOG_SILENT } LogLevel;

void log_set_level(LogLevel least);
/* Control characters become spaces, so quoted input cannot forge a line or drive the terminal. */
PRINTF_LIKE(2, 3) void log_write(LogLevel level, const char *format, ...);
