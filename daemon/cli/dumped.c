/* The command with which a backup job tells monitoring when its dump began. */
#include "base/clock.h"
#include "cli/command.h"
#include "stream/state.h"

bool command_dumped(const struct invocation *invocation, struct error *error)
{
    /* The limit catches a time in milliseconds, and allows for another machine's clock. */
    uint64_t latest = (uint64_t)((clock_epoch_ms() + HOUR_MS) / SECOND_MS);
    uint64_t seconds = 0;
    if (!span_to_number(span_of(invocation->arguments.items[0]), latest, &seconds))
        return FAIL(error, ERROR_INPUT,
                    "TIME must be a past time in epoch seconds, as `date +%%s` prints it");
    struct redis *redis = redis_new(invocation->config);
    bool ok = redis_check_database(redis, error) &&
              redis_note_dump(redis, (int64_t)seconds * SECOND_MS, error);
    redis_free(redis);
    return ok;
}
