#include "commands/command.h"

#include "base/clock.h"
#include "base/log.h"
#include "commands/output.h"
#include "mysql/dead_letters.h"
#include "mysql/schema.h"
#include "redis/status.h"

#include <string.h>

struct servers {
    struct redis *redis;
    struct db *db;
};

static json_t *figure(bool known, int64_t number)
{
    return known ? json_integer(number) : json_null();
}

/* Figures whose server is down are null. Returns NULL if there is no answer at all. */
static json_t *gather(const struct servers *servers, bool explain, struct error *error)
{
    struct stream_status stream;
    struct dead_count dead = {0};
    struct error redis_error;
    bool redis_up = redis_read_status(servers->redis, &stream, &redis_error);
    bool mysql_up = db_require_own_tables(servers->db, error) &&
                    db_count_dead_letters(servers->db, &dead, error);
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
    return json_pack("{s:s, s:o, s:o, s:o, s:o, s:o}",                             //
                     "state", stream.state,                                        //
                     "backlog", figure(redis_up, stream.backlog),                  //
                     "dead", figure(mysql_up, dead.listed + dead.unlisted),        //
                     "lag_ms", figure(redis_up, stream.lag_ms),                    //
                     "retained_since", figure(redis_up, stream.retained_since_ms), //
                     "redis_lost_at", figure(stream.lost_at_ms > 0, stream.lost_at_ms));
}

static void print_text(json_t *status, bool one_line)
{
    const char *name = NULL;
    json_t *value = NULL;
    const char *separator = "";
    json_object_foreach (status, name, value) {
        bool is_loss = strcmp(name, "redis_lost_at") == 0;
        bool is_time = is_loss || strcmp(name, "retained_since") == 0;
        if ((is_loss && json_is_null(value)) || (is_time && one_line))
            continue;
        printf(one_line ? "%s%s=" : "%s%-16s", separator, name);
        if (is_time && json_is_integer(value))
            printf("%s UTC", timestamp_of(json_integer_value(value)).text);
        else
            print_plain(value);
        separator = one_line ? " " : "\n";
    }
}

static bool show(const struct servers *servers, unsigned flags, bool first, struct error *error)
{
    json_t *status = gather(servers, first, error);
    if (!status)
        return false;
    if (flags & FLAG_JSON)
        print_json(status);
    else
        print_text(status, flags & FLAG_WATCH);
    putchar('\n');
    json_decref(status);
    return true;
}

bool command_status(const struct invocation *invocation, struct error *error)
{
    struct servers servers = {redis_new(invocation->config), db_new(invocation->config, DB_READER)};
    bool ok = show(&servers, invocation->flags, true, error);
    while (ok && (invocation->flags & FLAG_WATCH) && fflush(stdout) == 0) {
        clock_sleep(SECOND_MS);
        ok = show(&servers, invocation->flags, false, error);
    }
    redis_free(servers.redis);
    db_free(servers.db);
    return ok;
}
