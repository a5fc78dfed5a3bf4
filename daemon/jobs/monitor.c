#include "jobs/monitor.h"

#include "base/clock.h"
#include "base/http.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/pulse.h"
#include "base/stop.h"
#include "base/thread.h"
#include "jobs/probes.h"

#include <stdlib.h>
#include <systemd/sd-daemon.h>

struct monitor {
    const struct config *config;
    struct http *http; /* NULL unless it is configured, as are: */
    struct probes *probes;
    int64_t watchdog_ms; /* 0 unless systemd has one */
    pthread_t watchdog;
};

/* To reconnect and call can take a few timeouts in a row. */
static const char *find_stalled_loop(const struct config *config)
{
    int64_t timeout_ms = MAX(config->redis.timeout_ms, config->mysql.timeout_ms);
    return pulse_find_stalled(3 * timeout_ms + config->lease_ms);
}

static bool show_metrics(void *context, struct text *page)
{
    probes_update_metrics(((struct monitor *)context)->probes);
    metrics_write(page);
    return true;
}

static bool show_health(void *context, struct text *page)
{
    const char *stalled = find_stalled_loop(((struct monitor *)context)->config);
    text_format(page, stalled ? "the %s loop is stuck\n" : "%s\n", stalled ? stalled : "ok");
    return !stalled;
}

static bool show_readiness(void *context, struct text *page)
{
    const char *silent = probes_find_silent(((struct monitor *)context)->probes);
    text_format(page, silent ? "%s does not answer\n" : "%s\n", silent ? silent : "ok");
    return !silent;
}

static const struct http_page pages[] = {
    {"/metrics", show_metrics}, {"/healthz", show_health}, {"/readyz", show_readiness}, {0}};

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
