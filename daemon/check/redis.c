/* Checks the Redis server's version and settings. It works before the functions are installed. */
#include "check/check.h"
#include "stream/state.h"

#include <stdlib.h>
#include <string.h>

static void check_info(struct reply info, struct findings *findings)
{
    struct span version = reply_info(info, "redis_version");
    struct span policy = reply_info(info, "maxmemory_policy");
    if (strtol(version.bytes, NULL, 10) < 7)
        findings_add(
            findings, FOUND_FATAL,
            "Redis is version %.*s, which has no functions: use Redis 7 or later, or Valkey",
            (int)version.length, version.bytes);
    if (span_is(reply_info(info, "cluster_enabled"), "1"))
        findings_add(findings, FOUND_FATAL,
                     "Redis is in cluster mode, where one function cannot reach all of a like's "
                     "keys: use a Redis without it");
    if (span_is(reply_info(info, "role"), "slave"))
        findings_add(findings, FOUND_PROBLEM, "Redis is a replica: point `redis` at the primary");
    if (span_is(reply_info(info, "aof_enabled"), "0"))
        findings_add(findings, FOUND_WARNING,
                     "Redis has no append-only file, so a crash loses the unflushed events since "
                     "its last snapshot, if it makes any: set appendonly yes");
    if (strncmp(policy.bytes, "allkeys", strlen("allkeys")) == 0)
        findings_add(findings, FOUND_WARNING,
                     "Redis has maxmemory-policy %.*s, which can evict the stream with its "
                     "unflushed events: set noeviction, or a volatile-* policy",
                     (int)policy.length, policy.bytes);
}

/* Hosted services often forbid CONFIG. */
static bool check_notifications(struct redis *redis, struct findings *findings, struct error *error)
{
    redis_begin(redis, "CONFIG");
    redis_add(redis, "GET");
    redis_add(redis, "notify-keyspace-events");
    struct reply reply;
    bool allowed = redis_call_for_reply(redis, &reply, error);
    if (!allowed && !redis_refused_with(redis, ""))
        return false;
    const char *flags = allowed && reply_count(reply) > 0 ? reply_string(reply_at(reply, 1)) : "";
    if (redis_config(redis)->keep_ms > 0 && !(strchr(flags, 'E') && strpbrk(flags, "xA")))
        findings_add(findings, FOUND_WARNING,
                     "%s, a kept key that expires early comes back only with the next scan or "
                     "call: set notify-keyspace-events Ex",
                     allowed ? "Redis's expiry notifications are off. Without them"
                             : "Redis forbids CONFIG. If its expiry notifications are off");
    return reply_check(reply, error);
}

bool redis_check_health(struct redis *redis, struct findings *findings, struct error *error)
{
    redis_begin(redis, "INFO");
    struct reply info;
    if (!redis_call_for_reply(redis, &info, error))
        return false;
    check_info(info, findings);
    if (!reply_check(info, error))
        return false;
    if (span_is(reply_info(info, "cluster_enabled"), "1"))
        return true;
    if (!redis_check_format(redis, error) || !redis_check_database(redis, error)) {
        if (error->kind != ERROR_INPUT)
            return false;
        findings_add(findings, FOUND_FATAL, "%s", error->text);
    }
    return check_notifications(redis, findings, error);
}
