#include "base/clock.h"
#include "base/log.h"
#include "cli/command.h"
#include "flush/dead_letters.h"
#include "stream/state.h"
#include "tables/schema.h"

#include <inttypes.h>
#include <string.h>

enum { WINDOW = 5 }; /* looks, over which the rates are taken */

enum { POLL_MS = 5 };

struct look {
    int64_t at_ms, added, unsettled;
};

struct watch {
    struct redis *redis;
    struct db *db;
    unsigned flags;
    struct look looks[WINDOW]; /* the last ones in a row, as a ring */
    size_t look_count;
};

static json_t *figure(bool known, int64_t number)
{
    return known ? json_integer(number) : json_null();
}

static json_t *moment(int64_t epoch_ms)
{
    return figure(epoch_ms > 0, epoch_ms);
}

/* Takes NULL while Redis is down. */
static void add_rates(struct watch *watch, const struct stream_status *stream, json_t *status)
{
    struct look then = watch->looks[watch->look_count < WINDOW ? 0 : watch->look_count % WINDOW];
    struct look now = {clock_steady_ms(), stream ? stream->added : 0,
                       stream ? stream->unsettled : 0};
    if (!stream || now.added < then.added) /* The stream has begun anew. */
        watch->look_count = 0;
    bool known = watch->look_count > 0;
    if (stream)
        watch->looks[watch->look_count++ % WINDOW] = now;

    int64_t span_ms = MAX(now.at_ms - then.at_ms, 1);
    int64_t came = now.added - then.added;
    int64_t gained = then.unsettled - now.unsettled;
    json_object_set_new(status, "in_per_s", figure(known, came * SECOND_MS / span_ms));
    json_object_set_new(status, "out_per_s",
                        figure(known, MAX(came + gained, 0) * SECOND_MS / span_ms));
    json_object_set_new(status, "drain_ms",
                        figure(stream && (now.unsettled == 0 || (known && gained > 0)),
                               now.unsettled * span_ms / MAX(gained, 1)));
}

/* Figures whose server is down are null. Returns NULL if there is no answer at all. */
static json_t *gather(struct watch *watch, bool explain, struct error *error)
{
    struct stream_status stream;
    struct dead_count dead = {0};
    struct error redis_error;
    bool redis_up = redis_read_status(watch->redis, &stream, &redis_error);
    bool mysql_up =
        db_require_own_tables(watch->db, error) && db_count_dead_letters(watch->db, &dead, error);
    if (!mysql_up && error->kind == ERROR_INPUT)
        return NULL;
    if (!mysql_up && explain)
        log_warning("%s", error->text);
    if (!redis_up) {
        *error = redis_error;
        if (error->kind == ERROR_INPUT || (!mysql_up && explain))
            return NULL;
        if (explain)
            log_warning("%s", error->text);
    }
    json_t *status = json_pack("{s:s, s:o, s:o, s:o, s:o, s:o, s:o, s:o}",                   //
                               "state", stream.state,                                        //
                               "backlog", figure(redis_up, stream.backlog),                  //
                               "dead", figure(mysql_up, dead.listed + dead.unlisted),        //
                               "lag_ms", figure(redis_up, stream.lag_ms),                    //
                               "retained_since", figure(redis_up, stream.retained_since_ms), //
                               "redis_lost_at", moment(stream.lost_at_ms),                   //
                               "redis_restarted_at", moment(stream.restarted_at_ms),         //
                               "reconciled_at", moment(stream.reconciled_at_ms));
    if (watch->flags & FLAG_WATCH)
        add_rates(watch, redis_up ? &stream : NULL, status);
    return status;
}

static void print_text(json_t *status, bool one_line)
{
    const char *name = NULL;
    json_t *value = NULL;
    const char *separator = "";
    json_object_foreach (status, name, value) {
        bool is_moment = strstr(name, "_at") != NULL;
        bool is_time = is_moment || strcmp(name, "retained_since") == 0;
        if ((is_moment && json_is_null(value)) || (is_time && one_line))
            continue;
        printf(one_line ? "%s%s=" : "%s%-20s", separator, name);
        if (is_time && json_is_integer(value))
            printf("%s UTC", timestamp_of(json_integer_value(value)).text);
        else
            print_plain(value);
        separator = one_line ? " " : "\n";
    }
}

static bool show(struct watch *watch, bool first, struct error *error)
{
    json_t *status = gather(watch, first, error);
    if (!status)
        return false;
    if (watch->flags & FLAG_JSON)
        print_json(status);
    else
        print_text(status, watch->flags & FLAG_WATCH);
    putchar('\n');
    json_decref(status);
    return true;
}

bool command_status(const struct invocation *invocation, struct error *error)
{
    struct watch watch = {redis_new(invocation->config), db_new(invocation->config, DB_READER),
                          invocation->flags};
    bool ok = show(&watch, true, error);
    while (ok && (watch.flags & FLAG_WATCH) && fflush(stdout) == 0) {
        clock_sleep(SECOND_MS);
        ok = show(&watch, false, error);
    }
    redis_free(watch.redis);
    db_free(watch.db);
    return ok;
}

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
                        status.consistent ? "" : ", and the cache is not refreshed yet");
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
