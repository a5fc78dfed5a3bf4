#include "recovery/dump/pledges.h"

#include "base/memory.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

/* The saved character sets are no pledge: old versions of phpMyAdmin never restore them. */
static const struct {
    const char *closer, *variable;
} kinds[PLEDGE_COUNT] = {
    [PLEDGE_UNLOCK] = {"UNLOCK TABLES"},
    [PLEDGE_COMMIT] = {"COMMIT"},
    [PLEDGE_FOOTER] = {"-- Dump completed"},
    [PLEDGE_PUMP_FOOTER] = {"-- Dump end time"},
    [PLEDGE_TIME_ZONE] = {"SET TIME_ZONE=@OLD_TIME_ZONE", "OLD_TIME_ZONE"},
    [PLEDGE_SQL_MODE] = {"SET SQL_MODE=@OLD_SQL_MODE", "OLD_SQL_MODE"},
    [PLEDGE_SQL_NOTES] = {"SET SQL_NOTES=@OLD_SQL_NOTES", "OLD_SQL_NOTES"},
    [PLEDGE_NOTE_VERBOSITY] = {"SET NOTE_VERBOSITY=@OLD_NOTE_VERBOSITY", "OLD_NOTE_VERBOSITY"},
};

static const struct {
    const char *start;
    enum pledge pledge;
} headers[] = {
    {"-- MySQL dump 10.1", PLEDGE_FOOTER}, /* Older formats have no footer. */
    {"-- MariaDB dump ", PLEDGE_FOOTER},
    {"-- Dump created by MySQL pump", PLEDGE_PUMP_FOOTER},
};

void pledges_make(struct pledges *pledges, enum pledge pledge, uint64_t line)
{
    pledges->lines[pledge] = line;
}

void pledges_keep(struct pledges *pledges, enum pledge pledge)
{
    pledges->lines[pledge] = 0;
}

static void check(const struct pledges *pledges, enum pledge pledge, struct input *input)
{
    if (pledges->lines[pledge] > 0)
        input_fail(input, input_line(input),
                   CUT_SHORT " before the \"%s\" that line %" PRIu64 " calls for: " GET_A_WHOLE_COPY
                             ", or if this one is whole, add that line",
                   kinds[pledge].closer, pledges->lines[pledge]);
}

static bool starts_with(struct span span, const char *start)
{
    return span.length >= strlen(start) && memcmp(span.bytes, start, strlen(start)) == 0;
}

void pledges_read_comment(struct pledges *pledges, struct span comment, struct input *input)
{
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        enum pledge pledge = headers[i].pledge;
        if (starts_with(comment, kinds[pledge].closer))
            pledges_keep(pledges, pledge);
        if (starts_with(comment, headers[i].start)) {
            check(pledges, pledge, input);
            pledges_make(pledges, pledge, input_line(input));
        }
    }
}

void pledges_set_variable(struct pledges *pledges, const char *variable, uint64_t line)
{
    for (enum pledge pledge = 0; pledge < PLEDGE_COUNT; pledge++)
        if (kinds[pledge].variable && strcasecmp(kinds[pledge].variable, variable) == 0)
            pledges->lines[pledge] = line;
}

void pledges_read_variable(struct pledges *pledges, const char *variable)
{
    pledges_set_variable(pledges, variable, 0);
}

bool pledges_check(const struct pledges *pledges, struct input *input)
{
    for (enum pledge pledge = 0; pledge < PLEDGE_COUNT; pledge++)
        check(pledges, pledge, input);
    return !input->failed;
}
