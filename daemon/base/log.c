#include "base/log.h"

#include "base/clock.h"
#include "base/memory.h"

#include <jansson.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static bool quiet, as_json;

static void write_json(const char *level, char *message)
{
    for (char *c = message; *c; c++) /* It need not be UTF-8. */
        if ((unsigned char)*c > '~')
            *c = '?';
    struct timestamp time = timestamp_of(clock_epoch_ms());
    time.text[sizeof "2024-01-31" - 1] = 'T';
    json_t *object =
        json_pack("{s:s+, s:s, s:s}", "time", time.text, "Z", "level", level, "message", message);
    char *line = memory_checked(json_dumps(object, JSON_COMPACT));
    fprintf(stderr, "%s\n", line);
    free(line);
    json_decref(object);
}

__attribute__((format(printf, 2, 0))) static void write_line(const char *level, const char *format,
                                                             va_list args)
{
    char line[2048];
    vsnprintf(line, sizeof line, format, args);
    for (char *c = line; *c; c++) /* A server's message may quote anything. */
        if ((unsigned char)*c < ' ')
            *c = '?';
    if (as_json)
        write_json(level, line);
    else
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

void log_as_json(void)
{
    as_json = true;
}

void log_failure(struct error error)
{
    if (as_json)
        write_json("error", error.text);
    else
        fprintf(stderr, "likesync: %s\n", error.text);
}
