#include "tools/tool.h"

#include "base/clock.h"
#include "base/stop.h"
#include "jobs/daemon.h"
#include "jobs/lease.h"
#include "mysql/schema.h"
#include "redis/adoption.h"
#include "redis/fill.h"
#include "redis/halt.h"
#include "redis/install.h"

#include <stdlib.h>
#include <string.h>

enum { QUEUED_MAX = 5000, UNSETTLED_MAX = 20000, POLL_MS = 5 };

struct tool tool_new(struct config *config)
{
    return (struct tool){config, &config->model, redis_new(config), db_new(config, DB_READER),
                         db_new(config, DB_WRITER)};
}

void tool_free(struct tool *tool)
{
    progress_clear(&tool->progress);
    redis_free(tool->redis);
    db_free(tool->db);
    db_free(tool->writer);
}

bool tool_open(struct tool *tool, struct error *error)
{
    return tool_go_on(tool, error) && redis_check_database(tool->redis, error) &&
           db_require_own_tables(tool->db, error) && db_bind(tool->db, tool->config, error) &&
           redis_install_library(tool->redis, error);
}

bool tool_go_on(struct tool *tool, struct error *error)
{
    if (stop_requested())
        return FAIL(error, ERROR_NO, "interrupted: it is safe to run again");
    return redis_read_status(tool->redis, &tool->status, error) &&
           (!tool->status.halted || fail_halted(tool->status.state, error));
}

static bool go_on_later(struct tool *tool, struct error *error)
{
    stop_wait(POLL_MS, -1);
    return tool_go_on(tool, error);
}

bool tool_check_settings(struct tool *tool, struct error *error)
{
    bool ours = false;
    return redis_has_settings(tool->redis, &ours, error) &&
           (ours || FAIL(error, ERROR_INPUT,
                         "Redis does not have this config's relations: run `likesync init`, or "
                         "restart the daemon"));
}

/* A lease that says "running" may be a dead daemon's, so other settings get time to go with it. */
static bool wait_for_leader(struct tool *tool, struct error *error)
{
    int64_t patience_ms = 2 * tool->config->lease_ms;
    int64_t deadline_ms = clock_steady_ms() + patience_ms;
    while (go_on_later(tool, error)) {
        bool running = strcmp(tool->status.state, STATE_RUNNING) == 0;
        bool ours = false;
        if (running && !redis_has_settings(tool->redis, &ours, error))
            return false;
        if (ours)
            return true;
        if (!running)
            deadline_ms = clock_steady_ms() + patience_ms;
        else if (clock_steady_ms() > deadline_ms)
            return FAIL(error, ERROR_INPUT,
                        "the daemon runs with other relations than this config: restart it");
    }
    return false;
}

struct led_job {
    struct tool *tool;
    bool (*run)(void *context, struct error *error);
    void *context;
};

static bool run_led(void *context, struct error *error)
{
    const struct led_job *job = context;
    return wait_for_leader(job->tool, error) && job->run(job->context, error);
}

bool tool_lead(struct tool *tool, bool (*job)(void *context, struct error *error), void *context,
               struct error *error)
{
    return daemon_run_beside(tool->config, run_led, &(struct led_job){tool, job, context}, error);
}

static bool wait_for_entry(struct tool *tool, struct entry_id entry, struct error *error)
{
    while (!status_has_passed(&tool->status, entry))
        if (!go_on_later(tool, error))
            return false;
    return true;
}

bool tool_wait(struct tool *tool, struct error *error)
{
    return tool_go_on(tool, error) && wait_for_entry(tool, tool->status.last, error);
}

bool tool_wait_until_sound(struct tool *tool, struct error *error)
{
    return tool_go_on(tool, error) && wait_for_entry(tool, (struct entry_id){0}, error);
}

bool tool_wait_for_rehold(struct tool *tool, struct error *error)
{
    struct witness witness = {memory_new(tool->model->views.count * sizeof(bool)), .rehold = true};
    bool ok = true;
    while (ok && witness.rehold)
        ok = go_on_later(tool, error) && redis_read_adoption(tool->redis, &witness, error);
    free(witness.adopted);
    return ok;
}

bool tool_wait_for_room(struct tool *tool, struct error *error)
{
    bool ok = tool_go_on(tool, error);
    while (ok && tool->status.unsettled > UNSETTLED_MAX)
        ok = go_on_later(tool, error);
    return ok;
}

static bool request(struct tool *tool, const struct view *view, const struct list *items,
                    int64_t most, struct error *error)
{
    int64_t waiting = 0;
    bool ok = tool_go_on(tool, error) && redis_request(tool->redis, view, items, &waiting, error);
    while (ok && waiting > most)
        ok = go_on_later(tool, error) && redis_request(tool->redis, NULL, NULL, &waiting, error);
    return ok;
}

bool tool_request(struct tool *tool, const struct view *view, const struct list *items,
                  struct error *error)
{
    return request(tool, view, items, QUEUED_MAX, error);
}

bool tool_wait_for_fills(struct tool *tool, struct error *error)
{
    return request(tool, NULL, NULL, 0, error);
}
