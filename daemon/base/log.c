#include "base/log.h"

#include "base/clock.h"

#include <stdarg.h>
#include <stdio.h>

static bool quiet;

__attribute__((format(printf, 2, 0))) static void write_line(const char *level, const char *format,
                                                             va_list args)
{
    char line[2048];
    vsnprintf(line, sizeof line, format, args);
    for (char *c = line; *c; c++) /* A server's message may quote anything. */
        if ((unsigned char)*c < ' ')
            *c = '?';
    fprintf(stderr, "%sZ %s: %s\n", timestamp_of(clock_epoch_ms()).text, level, line);
}

void log_info(const char *format, ...)
{
    if (quiet)
        return;
    va_list args;
    va_start(args, format);
    write_line("info", format, args);
    va_end(args);
}

void log_warning(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    write_line("warning", format, args);
    va_end(args);
}

void log_quietly(void)
{
    quiet = true;
}
