#include "jobs/probes.h"

#include "base/clock.h"
#include "base/metrics.h"
#include "base/stop.h"
#include "base/thread.h"
#include "mysql/dead_letters.h"
#include "redis/status.h"

#include <stdlib.h>

enum { LOOK_EVERY_MS = 1000, ANSWER_LASTS_MS = 4000 };

/* A server that a failover has left behind still answers reads, with old figures. */
enum { LOOKS_ON_A_CONNECTION = 30 };

struct probes {
    const struct config *config;
    pthread_t redis_thread, mysql_thread;
    _Atomic int64_t redis_up_until_ms, mysql_up_until_ms;
};

/* With no status, all are unknown. */
static void show_stream(const struct stream_status *status)
{
    const struct stream_status *s = status ? status : &(struct stream_status){0};
    const struct {
        enum metric gauge;
        int64_t value;
    } figures[] = {
        {METRIC_HALTED, s->halted},
        {METRIC_BACKLOG, s->backlog},
        {METRIC_LAG, s->lag_ms},
        {METRIC_RETAINED_SINCE, s->retained_since_ms},
        {METRIC_REDIS_LOST_AT, s->lost_at_ms},
        {METRIC_REDIS_RESTARTED_AT, s->restarted_at_ms},
        {METRIC_RECONCILED_AT, s->reconciled_at_ms},
        {METRIC_RECONCILE_LEFT, s->reconcile_left},
    };
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        metric_set(figures[i].gauge, status ? figures[i].value : METRIC_UNKNOWN);
}

static void *watch_redis(void *argument)
{
    struct probes *probes = argument;
    struct redis *redis = redis_new(probes->config);
    for (int64_t look = 0; !stop_requested(); look++, stop_wait(LOOK_EVERY_MS, -1)) {
        struct error unused; /* The sync thread meets the same trouble, and reports it. */
        struct stream_status status;
        if (look % LOOKS_ON_A_CONNECTION == 0)
            redis_disconnect(redis);
        bool up = redis_read_status(redis, &status, &unused);
        probes->redis_up_until_ms = up ? clock_steady_ms() + ANSWER_LASTS_MS : 0;
        show_stream(up ? &status : NULL);
    }
    redis_free(redis);
    return NULL;
}

static void *watch_mysql(void *argument)
{
    struct probes *probes = argument;
    struct db *db = db_new(probes->config, DB_READER);
    for (int64_t look = 0; !stop_requested(); look++, stop_wait(LOOK_EVERY_MS, -1)) {
        struct error unused;
        struct dead_count dead = {0};
        if (look % LOOKS_ON_A_CONNECTION == 0)
            db_disconnect(db);
        bool up = db_count_dead_letters(db, &dead, &unused);
        probes->mysql_up_until_ms = up ? clock_steady_ms() + ANSWER_LASTS_MS : 0;
        metric_set(METRIC_DEAD_LETTERS, up ? dead.listed + dead.unlisted : METRIC_UNKNOWN);
    }
    db_free(db);
    return NULL;
}

struct probes *probes_open(const struct config *config)
{
    struct probes *probes = memory_new(sizeof *probes);
    probes->config = config;
    probes->redis_thread = thread_start(watch_redis, probes);
    probes->mysql_thread = thread_start(watch_mysql, probes);
    return probes;
}

void probes_close(struct probes *probes)
{
    pthread_join(probes->redis_thread, NULL);
    pthread_join(probes->mysql_thread, NULL);
    free(probes);
}

const char *probes_find_silent(struct probes *probes)
{
    int64_t now_ms = clock_steady_ms();
    return probes->redis_up_until_ms <= now_ms   ? "Redis"
           : probes->mysql_up_until_ms <= now_ms ? "MySQL"
                                                 : NULL;
}

void probes_update_metrics(struct probes *probes)
{
    bool redis_up = probes->redis_up_until_ms > clock_steady_ms();
    bool mysql_up = probes->mysql_up_until_ms > clock_steady_ms();
    metric_set(METRIC_REDIS_UP, redis_up);
    metric_set(METRIC_MYSQL_UP, mysql_up);
    if (!redis_up)
        show_stream(NULL);
    if (!mysql_up)
        metric_set(METRIC_DEAD_LETTERS, METRIC_UNKNOWN);
}
