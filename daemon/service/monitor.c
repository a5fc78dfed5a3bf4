/* Serves a few pages of plain text, from a thread of its own.
 *
 * Looks at each server from a thread of its own, so that a frozen one holds up no scrape.
 *
 * Shows the daemon to whoever watches it: /metrics, /healthz and /readyz over HTTP if the config
 * asks for that, and systemd's watchdog if systemd does. */
#include "base/clock.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/thread.h"
#include "flush/dead_letters.h"
#include "service/daemon.h"
#include "stream/state.h"

#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <systemd/sd-daemon.h>

enum { CONNECTIONS_MAX = 64, IDLE_SECONDS = 10 };

enum { LOOK_EVERY_MS = 1000, ANSWER_LASTS_MS = 4000 };

/* A server that a failover has left behind still answers reads, with old figures. */
enum { LOOKS_ON_A_CONNECTION = 30 };

/* A table of these ends with a zeroed row. */
struct http_page {
    const char *path;
    bool (*show)(void *context, struct text *page); /* true for 200, and false for 503 */
};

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

/* Says which servers are up, and takes away the figures of those that are not. */
static void probes_update_metrics(struct probes *probes)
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

struct monitor {
    const struct config *config;
    struct http *http; /* NULL unless it is configured, as are: */
    struct probes *probes;
    int64_t watchdog_ms; /* 0 unless systemd has one */
    pthread_t watchdog;
};

static bool show_metrics(void *context, struct text *page)
{
    probes_update_metrics(((struct monitor *)context)->probes);
    metrics_write(page);
    return true;
}

/* To reconnect and call can take a few timeouts in a row. */
static const char *find_stalled_loop(const struct config *config)
{
    int64_t timeout_ms = MAX(config->redis.timeout_ms, config->mysql.timeout_ms);
    return heartbeat_find_stalled(3 * timeout_ms + config->lease_ms);
}

static bool show_health(void *context, struct text *page)
{
    const char *stalled = find_stalled_loop(((struct monitor *)context)->config);
    text_format(page, stalled ? "the %s loop is stuck\n" : "%s\n", stalled ? stalled : "ok");
    return !stalled;
}

/* The name of a server that has failed its last look, or has kept that waiting; or NULL. */
static const char *probes_find_silent(struct probes *probes)
{
    int64_t now_ms = clock_steady_ms();
    return probes->redis_up_until_ms <= now_ms   ? "Redis"
           : probes->mysql_up_until_ms <= now_ms ? "MySQL"
                                                 : NULL;
}

static bool show_readiness(void *context, struct text *page)
{
    const char *silent = probes_find_silent(((struct monitor *)context)->probes);
    text_format(page, silent ? "%s does not answer\n" : "%s\n", silent ? silent : "ok");
    return !silent;
}

struct http {
    const struct http_page *pages;
    void *context;
    struct MHD_Daemon *server;
};

static unsigned show(const struct http *http, const char *method, const char *path,
                     struct text *body)
{
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return MHD_HTTP_METHOD_NOT_ALLOWED;
    for (const struct http_page *page = http->pages; page->path; page++)
        if (strcmp(page->path, path) == 0)
            return page->show(http->context, body) ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE;
    for (const struct http_page *page = http->pages; page->path; page++)
        text_format(body, "%s\n", page->path);
    return MHD_HTTP_NOT_FOUND;
}

/* NOLINTBEGIN(readability-non-const-parameter): the library's signature */
static enum MHD_Result answer(void *http, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **request)
/* NOLINTEND(readability-non-const-parameter) */
{
    (void)version, (void)upload, (void)upload_size, (void)request;
    struct text body = {0};
    unsigned status = show(http, method, path, &body);
    struct MHD_Response *response = memory_checked(
        MHD_create_response_from_buffer(body.length, body.bytes, MHD_RESPMEM_MUST_COPY));
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
                            "text/plain; version=0.0.4; charset=utf-8");
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    text_free(&body);
    return result;
}

/* Returns NULL with an ERROR_INPUT. */
static struct http *http_open(const char *host, int64_t port, const struct http_page *pages,
                              void *context, struct error *error)
{
    struct addrinfo *address = NULL;
    int problem = getaddrinfo(host, digits_of(port).text,
                              &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &address);
    if (problem) {
        error_set(error, ERROR_INPUT, "cannot listen on %s: %s", host, gai_strerror(problem));
        return NULL;
    }
    struct http *http = memory_new(sizeof *http);
    *http = (struct http){pages, context};
    unsigned flags =
        MHD_USE_AUTO_INTERNAL_THREAD | (address->ai_family == AF_INET6 ? MHD_USE_IPv6 : 0);
    http->server =
        MHD_start_daemon(flags, (uint16_t)port, NULL, NULL, answer, http, //
                         MHD_OPTION_SOCK_ADDR, address->ai_addr,          //
                         MHD_OPTION_CONNECTION_LIMIT, (unsigned)CONNECTIONS_MAX,
                         MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    if (!http->server) {
        error_set(error, ERROR_INPUT, "cannot listen on %s port %d: %s", host, (int)port,
                  strerror(errno));
        free(http);
        http = NULL;
    }
    freeaddrinfo(address);
    return http;
}

static void http_close(struct http *http)
{
    MHD_stop_daemon(http->server);
    free(http);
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

static struct probes *probes_open(const struct config *config)
{
    struct probes *probes = memory_new(sizeof *probes);
    probes->config = config;
    probes->redis_thread = thread_start(watch_redis, probes);
    probes->mysql_thread = thread_start(watch_mysql, probes);
    return probes;
}

/* Call it after a stop has been asked for. */
static void probes_close(struct probes *probes)
{
    pthread_join(probes->redis_thread, NULL);
    pthread_join(probes->mysql_thread, NULL);
    free(probes);
}

static void *feed_watchdog(void *argument)
{
    const struct monitor *monitor = argument;
    const char *reported = NULL;
    while (!stop_requested()) {
        const char *stalled = find_stalled_loop(monitor->config);
        if (!stalled)
            sd_notify(0, "WATCHDOG=1");
        else if (!reported)
            log_warning("the %s loop is stuck, so systemd's watchdog is not fed", stalled);
        reported = stalled;
        stop_wait(monitor->watchdog_ms / 3, -1);
    }
    return NULL;
}

static const struct http_page pages[] = {
    {"/metrics", show_metrics}, {"/healthz", show_health}, {"/readyz", show_readiness}, {0}};

struct monitor *monitor_open(const struct config *config, struct error *error)
{
    struct monitor *monitor = memory_new(sizeof *monitor);
    monitor->config = config;
    if (config->metrics.port > 0) {
        monitor->probes = probes_open(config);
        monitor->http =
            http_open(config->metrics.host, config->metrics.port, pages, monitor, error);
        if (!monitor->http) {
            error_wrap(error, "metrics");
            stop_request();
            monitor_close(monitor);
            return NULL;
        }
    }
    uint64_t watchdog_us = 0;
    if (sd_watchdog_enabled(0, &watchdog_us) > 0) {
        monitor->watchdog_ms = (int64_t)(watchdog_us / 1000) + 1;
        monitor->watchdog = thread_start(feed_watchdog, monitor);
    }
    sd_notify(0, "READY=1"); /* A server that is down is waited for, and is no failure to start. */
    return monitor;
}

void monitor_close(struct monitor *monitor)
{
    sd_notify(0, "STOPPING=1");
    if (monitor->watchdog_ms > 0)
        pthread_join(monitor->watchdog, NULL);
    if (monitor->http)
        http_close(monitor->http);
    if (monitor->probes)
        probes_close(monitor->probes);
    free(monitor);
}
