#include "base/pulse.h"

#include "base/clock.h"

#include <stddef.h>

static _Atomic int64_t beats_ms[LOOPS];
static _Thread_local _Atomic int64_t *own_beat_ms;

void pulse_begin(enum loop loop)
{
    own_beat_ms = &beats_ms[loop];
    pulse_beat();
}

void pulse_beat(void)
{
    if (own_beat_ms)
        *own_beat_ms = clock_steady_ms();
}

const char *pulse_find_stalled(int64_t limit_ms)
{
    static const char *const names[] = {
        [LOOP_SYNC] = "sync", [LOOP_REFILL] = "refill", [LOOP_LEASE] = "lease"};
    for (enum loop loop = 0; loop < LOOPS; loop++)
        if (beats_ms[loop] > 0 && clock_steady_ms() - beats_ms[loop] > limit_ms)
            return names[loop];
    return NULL;
}
