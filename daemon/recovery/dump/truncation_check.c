/* Detects a truncated dump by what is left open, such as LOCK TABLES with no UNLOCK TABLES. Nothing
 * else would show it: a dump that is cut between two statements is still valid SQL. */
#include "recovery/dump/parser.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

/* The saved character sets are not tracked, because old versions of phpMyAdmin never restore them.
 */
static const struct {
    const char *text, *variable;
} closers[CLOSER_COUNT] = {
    [CLOSER_UNLOCK] = {"UNLOCK TABLES"},
    [CLOSER_COMMIT] = {"COMMIT"},
    [CLOSER_FOOTER] = {"-- Dump completed"},
    [CLOSER_PUMP_FOOTER] = {"-- Dump end time"},
    [CLOSER_TIME_ZONE] = {"SET TIME_ZONE=@OLD_TIME_ZONE", "OLD_TIME_ZONE"},
    [CLOSER_SQL_MODE] = {"SET SQL_MODE=@OLD_SQL_MODE", "OLD_SQL_MODE"},
    [CLOSER_SQL_NOTES] = {"SET SQL_NOTES=@OLD_SQL_NOTES", "OLD_SQL_NOTES"},
    [CLOSER_NOTE_VERBOSITY] = {"SET NOTE_VERBOSITY=@OLD_NOTE_VERBOSITY", "OLD_NOTE_VERBOSITY"},
};

static const struct {
    const char *start;
    enum closer closer;
} headers[] = {
    {"-- MySQL dump 10.1", CLOSER_FOOTER}, /* Older formats have no footer. */
    {"-- MariaDB dump ", CLOSER_FOOTER},
    {"-- Dump created by MySQL pump", CLOSER_PUMP_FOOTER},
};

static void check_closed(const struct truncation_check *check, enum closer closer,
                         struct input *input)
{
    if (check->open_since[closer] > 0)
        INPUT_FAIL_HERE(input,
                        CUT_SHORT " before the \"%s\" that line %" PRIu64
                                  " calls for: " GET_A_WHOLE_COPY
                                  ", or if this one is whole, add that line",
                        closers[closer].text, check->open_since[closer]);
}

static bool starts_with(struct span span, const char *start)
{
    return span.length >= strlen(start) && memcmp(span.bytes, start, strlen(start)) == 0;
}

void truncation_check_comment(struct truncation_check *check, struct span comment,
                              struct input *input)
{
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        enum closer closer = headers[i].closer;
        if (starts_with(comment, closers[closer].text))
            check->open_since[closer] = 0;
        if (starts_with(comment, headers[i].start)) {
            check_closed(check, closer, input);
            check->open_since[closer] = input_line(input);
        }
    }
}

void truncation_check_variable(struct truncation_check *check, const char *variable, uint64_t line)
{
    for (enum closer closer = 0; closer < CLOSER_COUNT; closer++)
        if (closers[closer].variable && strcasecmp(closers[closer].variable, variable) == 0)
            check->open_since[closer] = line;
}

bool truncation_check_finish(const struct truncation_check *check, struct input *input)
{
    for (enum closer closer = 0; closer < CLOSER_COUNT; closer++)
        check_closed(check, closer, input);
    return !input->failed;
}
