#include "cli/command.h"

#include "base/clock.h"
#include "redis/status.h"

#include <inttypes.h>

enum { POLL_MS = 5 };

static bool wait_for_last(struct redis *redis, int64_t timeout_ms, struct error *error)
{
    int64_t deadline_ms = clock_steady_ms() + timeout_ms;
    struct stream_status status;
    if (!redis_read_status(redis, &status, error))
        return false;
    struct entry_id last = status.last;
    while (status.halted || !status_has_passed(&status, last)) {
        if (clock_steady_ms() >= deadline_ms)
            return FAIL(error, ERROR_NO, "timed out after %s: state %s, backlog %" PRId64 "%s",
                        duration_of(timeout_ms).text, status.state, status.backlog,
                        status.sound ? "" : ", and the cache is not refreshed yet");
        clock_sleep(POLL_MS);
        if (!redis_read_status(redis, &status, error))
            return false;
    }
    return true;
}

bool command_wait(const struct invocation *invocation, struct error *error)
{
    struct redis *redis = redis_new(invocation->config);
    bool ok = wait_for_last(redis, invocation->timeout_ms, error);
    redis_free(redis);
    return ok;
}
