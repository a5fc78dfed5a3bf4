#include "base/outage.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"

#include <string.h>

enum { FIRST_DELAY_MS = 10, LONGEST_DELAY_MS = 1000, NEW_CAUSE_AFTER_MS = 10000 };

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
