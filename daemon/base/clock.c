#include "base/clock.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>

static const struct {
    const char *name;
    int64_t ms;
} units[] = {{"d", DAY_MS}, {"h", HOUR_MS}, {"m", MINUTE_MS}, {"s", SECOND_MS}, {"ms", 1}};

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND_MS + now.tv_nsec / 1000000;
}

int64_t clock_steady_ms(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

int64_t clock_epoch_ms(void)
{
    return read_clock(CLOCK_REALTIME);
}

void clock_sleep(int64_t duration_ms)
{
    struct timespec duration = {duration_ms / 1000, duration_ms % 1000 * 1000000};
    nanosleep(&duration, NULL);
}

/* Reuses the text of the previous call if the second is the same, as it is for most rows of a
 * batch. Without this, strftime would be a tenth of the daemon's work. */
struct timestamp timestamp_of(int64_t epoch_ms)
{
    static _Thread_local struct timestamp last;
    static _Thread_local time_t last_seconds;
    static _Thread_local size_t length;
    time_t seconds = epoch_ms / 1000;
    struct tm parts;
    if (length == 0 || seconds != last_seconds)
        length = strftime(last.text, sizeof last.text - 4, "%F %T", gmtime_r(&seconds, &parts));
    last_seconds = seconds;
    struct timestamp stamp = last;
    memcpy(stamp.text + length, digits_of(1000 + epoch_ms % 1000).text, 5);
    stamp.text[length] = '.';
    return stamp;
}

bool timestamp_parse(const char *text, int64_t *epoch_ms)
{
    int parts[6] = {0};
    for (size_t i = 0; i < COUNT_OF(parts) && *text; i++) {
        text += i > 0;
        for (int digits = 0; digits < 4 && isdigit((unsigned char)*text); digits++)
            parts[i] = parts[i] * 10 + *text++ - '0';
    }
    int64_t ms = 0;
    text += *text == '.';
    for (int digits = 0; digits < 3; digits++)
        ms = ms * 10 + (isdigit((unsigned char)*text) ? *text++ - '0' : 0);
    struct tm time = {.tm_year = parts[0] - 1900,
                      .tm_mon = parts[1] - 1,
                      .tm_mday = parts[2],
                      .tm_hour = parts[3],
                      .tm_min = parts[4],
                      .tm_sec = parts[5]};
    *epoch_ms = timegm(&time) * SECOND_MS + ms;
    return parts[1] > 0 && parts[1] <= 12 && parts[2] > 0 && parts[2] <= 31;
}

bool duration_parse(const char *text, int64_t *duration_ms)
{
    struct span digits = {text, strspn(text, "0123456789")};
    const char *unit = text + digits.length + strspn(text + digits.length, " ");
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        uint64_t number = 0;
        if (strcmp(unit, units[i].name) == 0 &&
            span_to_number(digits, (uint64_t)(DURATION_MAX_MS / units[i].ms), &number)) {
            *duration_ms = (int64_t)number * units[i].ms;
            return true;
        }
    }
    return false;
}

struct duration duration_of(int64_t duration_ms)
{
    size_t i = duration_ms == 0 ? COUNT_OF(units) - 1 : 0;
    while (duration_ms % units[i].ms != 0)
        i++;
    struct duration duration;
    snprintf(duration.text, sizeof duration.text, "%" PRId64 "%s", duration_ms / units[i].ms,
             units[i].name);
    return duration;
}
