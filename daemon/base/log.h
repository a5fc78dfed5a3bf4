/* One line on standard error for each happening. Safe from any thread. */
#ifndef BASE_LOG_H
#define BASE_LOG_H

#include "base/error.h"

PRINTF_LIKE(1) void log_info(const char *format, ...);
PRINTF_LIKE(1) void log_warning(const char *format, ...);

/* For tools that do the daemon's work on the side: warnings only. Call it before any thread starts.
 */
void log_quietly(void);

#endif
