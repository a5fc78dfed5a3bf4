#include "base/progress.h"

#include "base/clock.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#define CLEAR_LINE "\r\033[K"

void progress_show(struct progress *progress, const char *format, ...)
{
    bool terminal = isatty(STDERR_FILENO);
    int64_t now_ms = clock_steady_ms();
    if (progress->shown_ms != 0 && now_ms - progress->shown_ms < (terminal ? 100 : 5 * SECOND_MS))
        return;
    progress->shown_ms = now_ms;

    fputs(terminal ? CLEAR_LINE : "", stderr);
    va_list args;
    va_start(args, format);
    vfprintf(stderr, format, args);
    va_end(args);
    fputs(terminal ? "" : "\n", stderr);
}

void progress_clear(struct progress *progress)
{
    if (progress->shown_ms != 0 && isatty(STDERR_FILENO))
        fputs(CLEAR_LINE, stderr);
}
