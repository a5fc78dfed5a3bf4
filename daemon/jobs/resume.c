#include "jobs/resume.h"

#include "base/clock.h"
#include "jobs/tool.h"
#include "mysql/checkpoint.h"
#include "mysql/schema.h"
#include "redis/halt.h"
#include "redis/install.h"
#include "redis/leader.h"

#include <string.h>

enum { POLL_MS = 10 };

/* The daemon shows the pause in its lease once it has ended its transaction. */
static bool wait_until_paused(struct redis *redis, int64_t timeout_ms, struct error *error)
{
    int64_t deadline_ms = clock_steady_ms() + timeout_ms;
    struct stream_status status;
    while (redis_read_status(redis, &status, error)) {
        if (strcmp(status.daemon, HALT_PAUSED) == 0 || strcmp(status.daemon, STATE_STOPPED) == 0)
            return true;
        if (clock_steady_ms() > deadline_ms)
            return FAIL(error, ERROR_NO,
                        "the daemon has not left MySQL yet: run this again before you load a dump");
        clock_sleep(POLL_MS);
    }
    return false;
}

bool pause_run(struct config *config, int64_t timeout_ms, struct error *error)
{
    struct redis *redis = redis_new(config);
    bool ok = redis_install_library(redis, error) && redis_halt(redis, HALT_PAUSED, error) &&
              wait_until_paused(redis, timeout_ms, error);
    redis_free(redis);
    return ok;
}

void resumption_free(struct resumption *resumption)
{
    text_free(&resumption->gap);
    text_free(&resumption->forgets.names);
}

/* What MySQL and Redis hold, before the resume. */
struct outset {
    struct checkpoint found;
    struct standing standing;
    struct entry_id after; /* The entries after this one are stored again. */
};

static bool read_outset(struct redis *redis, struct db *db, struct outset *outset,
                        struct error *error)
{
    if (!db_read_checkpoint(db, &outset->found, error) ||
        !redis_read_standing(redis, &outset->found, &outset->standing, error))
        return false;
    /* A checkpoint that has not gone back may be newer than the dump. To skip all that came before
     * an entry that someone deleted could then lose far more than that one. */
    struct standing standing = outset->standing;
    if (history_compare(&outset->found, &standing) == HISTORY_SHARED)
        standing.deleted = (struct entry_id){0};
    return retained_find_start(redis, &outset->found, &standing, &outset->after, error);
}

static bool check_gap(const struct outset *outset, struct resumption *resumption,
                      struct error *error)
{
    return retained_check_gap(&outset->found, &outset->standing, resumption->accept_gap,
                              &resumption->gap, error);
}

bool resume_begin(struct redis *redis, struct db *db, struct resumption *resumption,
                  struct error *error)
{
    struct outset outset;
    if (!read_outset(redis, db, &outset, error) || !check_gap(&outset, resumption, error))
        return false;
    struct recovery recovery = {.rehold = resumption->gap.length > 0};
    if (resumption->undo_forget)
        recovery.undone_to = outset.standing.settling;
    return redis_resume(redis, outset.after, recovery, error);
}

struct preview {
    struct resumption *resumption;
    struct outset outset;
};

/* A forget that has not been carried out yet cannot be undone. */
static bool count_batch(void *context, struct batch *batch, struct error *error)
{
    (void)error;
    const struct preview *preview = context;
    const struct standing *standing = &preview->outset.standing;
    struct resumption *resumption = preview->resumption;
    if (resumption->events == 0)
        resumption->since_ms = (int64_t)batch->first.ms;
    resumption->events += (int64_t)(batch->entry_count - batch->order_count);
    retained_list_forgets(batch, standing->undone_to,
                          resumption->undo_forget ? standing->settling : ENTRY_ID_END,
                          &resumption->forgets);
    return true;
}

static bool wait_for_redo(void *tool, struct error *error)
{
    return tool_wait(tool, error);
}

static bool prepare(struct tool *tool, struct resumption *resumption, struct error *error)
{
    int64_t format = 0;
    struct preview preview = {resumption};
    struct outset *outset = &preview.outset;
    return redis_install_library(tool->redis, error) && db_read_format(tool->db, &format, error) &&
           (db_bind(tool->db, tool->config, error) ||
            (error->kind == ERROR_SCHEMA && FAIL_WITHIN(error, "has the whole dump loaded?"))) &&
           read_outset(tool->redis, tool->db, outset, error) &&
           retained_read(tool->redis, &outset->after, count_batch, &preview, error) &&
           check_gap(outset, resumption, error);
}

bool resume_run(struct config *config, struct resumption *resumption, struct error *error)
{
    struct tool tool = tool_new(config);
    struct text created = {0}; /* A dump from before `init` has none of likesync's tables. */
    bool ok = prepare(&tool, resumption, error) &&
              (resumption->dry_run || (db_create_tables(tool.db, &created, error) &&
                                       resume_begin(tool.redis, tool.db, resumption, error) &&
                                       tool_lead(&tool, wait_for_redo, &tool, error)));
    text_free(&created);
    tool_free(&tool);
    return ok;
}
