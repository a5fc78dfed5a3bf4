#include "model/checkpoint.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

enum history history_compare(const struct checkpoint *mysql, const struct standing *redis)
{
    if (!redis->epoch.text[0])
        return mysql->epoch.text[0] ? HISTORY_REDIS_LOST : HISTORY_NEW;
    if (redis->restored || !mysql->epoch.text[0])
        return HISTORY_MYSQL_BEHIND;
    if (strcmp(mysql->epoch.text, redis->epoch.text) != 0)
        return mysql->term < redis->term ? HISTORY_MYSQL_BEHIND : HISTORY_REDIS_LOST;
    /* First, because after a restore the checkpoint's entry may rightly have been trimmed. */
    if (entry_id_compare(mysql->position, redis->settling) < 0)
        return HISTORY_MYSQL_BEHIND;
    return redis->intact ? HISTORY_SHARED : HISTORY_REDIS_LOST;
}

struct checkpoint checkpoint_next(const struct checkpoint *mysql, const struct standing *redis,
                                  struct epoch fresh)
{
    struct checkpoint next = *mysql;
    /* Either server may have been rolled back, and its term with it. */
    next.term = MAX(mysql->term, redis->term) + 1;
    if (history_compare(mysql, redis) != HISTORY_SHARED) {
        next.epoch = fresh;
        next.position = redis->restart;
    }
    return next;
}

bool checkpoint_check(const struct checkpoint *found, const struct checkpoint *ours,
                      struct error *error)
{
    if (found->term == ours->term && strcmp(found->epoch.text, ours->epoch.text) == 0 &&
        entry_id_compare(found->position, ours->position) == 0)
        return true;
    return FAIL(error, ERROR_DEPOSED, "term %" PRId64 " has ended in MySQL", ours->term);
}

struct epoch epoch_of(const char *text)
{
    struct epoch epoch;
    snprintf(epoch.text, sizeof epoch.text, "%s", text);
    return epoch;
}

struct epoch epoch_random(void)
{
    uint64_t number = 0;
    if (getentropy(&number, sizeof number) != 0)
        abort();
    struct epoch epoch;
    snprintf(epoch.text, sizeof epoch.text, "%016" PRIx64, number);
    return epoch;
}
