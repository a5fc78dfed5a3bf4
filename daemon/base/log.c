#include "base/log.h"

#include "base/clock.h"
#include "base/memory.h"

#include <jansson.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FIRST_DELAY_MS = 10, LONGEST_DELAY_MS = 1000, NEW_CAUSE_AFTER_MS = 10000 };

#define CLEAR_LINE "\r\033[K"

static bool quiet, as_json;

static void write_json(const char *level, char *message)
{
    for (char *c = message; *c; c++) /* JSON needs UTF-8, which the message may not be. */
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
    for (char *c = line; *c; c++) /* A server's message may contain line breaks. */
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

int64_t outage_failed(struct outage *outage, const struct error *error)
{
    int64_t now_ms = clock_steady_ms();
    bool first = outage->delay_ms == 0;
    bool new_cause = strcmp(error->text, outage->logged.text) != 0;
    if (first || (new_cause && now_ms - outage->logged_ms >= NEW_CAUSE_AFTER_MS)) {
        log_warning("%s is held up: %s", outage->job, error->text);
        outage->logged = *error;
        outage->logged_ms = now_ms;
    }
    if (first)
        outage->began_ms = now_ms;
    outage->delay_ms = first ? FIRST_DELAY_MS : MIN(2 * outage->delay_ms, LONGEST_DELAY_MS);
    return outage->delay_ms;
}

void outage_over(struct outage *outage)
{
    if (outage->delay_ms > 0)
        log_info("%s goes on after %.1f s", outage->job,
                 (double)(clock_steady_ms() - outage->began_ms) / SECOND_MS);
    outage->delay_ms = 0;
}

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
