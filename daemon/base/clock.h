/* Times and durations, all in milliseconds. */
#ifndef BASE_CLOCK_H
#define BASE_CLOCK_H

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

#define SECOND_MS INT64_C(1000)
#define MINUTE_MS (60 * SECOND_MS)
#define HOUR_MS (60 * MINUTE_MS)
#define DAY_MS (24 * HOUR_MS)
#define DURATION_MAX_MS (36500 * DAY_MS)

#define DURATION_HELP "a whole number with ms, s, m, h or d"

/* For deadlines: unlike the time of day, this clock never jumps. */
int64_t clock_steady_ms(void);
int64_t clock_epoch_ms(void);
void clock_sleep(int64_t duration_ms);

/* "2024-01-31 23:59:59.999", in UTC. */
struct timestamp {
    char text[32];
};
struct timestamp timestamp_of(int64_t epoch_ms);

/* Reads a UTC timestamp. Also accepts a date alone, a T before the time, and any number of
 * decimals. */
MUST_CHECK bool timestamp_parse(const char *text, int64_t *epoch_ms);

/* Reads a duration such as "50ms" or "72h". */
MUST_CHECK bool duration_parse(const char *text, int64_t *duration_ms);

/* A duration in the largest unit that divides it: 120000 gives "2m". */
struct duration {
    char text[24];
};
struct duration duration_of(int64_t duration_ms);

#endif
