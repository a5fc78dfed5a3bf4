/* One line on standard error for each happening. Safe from any thread. */
#ifndef BASE_LOG_H
#define BASE_LOG_H

#include "base/error.h"

PRINTF_LIKE(1) void log_info(const char *format, ...);
PRINTF_LIKE(1) void log_warning(const char *format, ...);

/* For tools that do the daemon's work on the side: warnings only. Call it before any thread starts.
 */
void log_quietly(void);

/* Makes each line an object with a time, a level and a message. Call it as early. */
void log_as_json(void);

/* Why the program ends. */
void log_failure(struct error error);

#endif
