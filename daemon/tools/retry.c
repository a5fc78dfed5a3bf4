#include "tools/retry.h"

#include "base/fault.h"
#include "jobs/retained.h"
#include "model/sequels.h"
#include "mysql/checkpoint.h"
#include "redis/leader.h"
#include "redis/stream.h"
#include "tools/letters.h"

#include <inttypes.h>

enum { LETTERS_IN_A_CALL = 200, REFUSALS_SHOWN = 10 };

struct candidate {
    struct letter letter; /* first, so that a list of candidates is a list of letters */
    struct event event;
};

struct retry {
    struct tool tool;
    const struct list *ids;
    struct retry_report *report;
    struct list candidates; /* in stream order */
    struct sequels sequels;
    struct entry_id read_to;
    struct list appended; /* struct entry_id, in order */
    struct arena arena;
};

static void refuse(struct retry *retry, const struct letter *letter, const char *why)
{
    if (retry->report->refused++ < REFUSALS_SHOWN)
        text_format(&retry->report->refusals, "%" PRId64 " stays: %s\n", letter->id, why);
}

static const struct event *only_event(const struct batch *batch)
{
    for (size_t i = 0; i < batch->model->relations.count; i++)
        if (batch->parts[i].events.count > 0)
            return batch->parts[i].events.items[0];
    return NULL;
}

/* The batch has the letter's entry, as today's config reads it, or is empty. */
static void consider(struct retry *retry, const struct letter *letter, const struct batch *batch)
{
    const struct event *event = only_event(batch);
    if (batch->entry_count == 0) {
        refuse(retry, letter, "the stream no longer has all that followed it");
    } else if (batch->dead_letters.count > 0) {
        refuse(retry, letter, ((const struct dead_letter *)batch->dead_letters.items[0])->reason);
    } else if (batch->ticket_events.count > 0) {
        refuse(retry, letter, "it is about a login ticket: issue a new one, or log out again");
    } else if (!event || event->imported) {
        refuse(retry, letter, "it is from a forget, a reconcile or an import: run that again");
    } else {
        struct candidate *candidate = arena_new(&retry->arena, sizeof *candidate);
        *candidate = (struct candidate){*letter, *event};
        candidate->event.id = arena_string(&retry->arena, event->id);
        candidate->event.user = arena_string(&retry->arena, event->user);
        list_append_in(&retry->arena, &retry->candidates, candidate);
        sequels_watch(&retry->sequels, &candidate->event);
    }
}

static int compare_letters(const void *a, const void *b)
{
    const struct letter *left = *(void *const *)a;
    const struct letter *right = *(void *const *)b;
    return entry_id_compare(left->entry, right->entry);
}

static bool find_candidates(struct retry *retry, struct error *error)
{
    struct tool *tool = &retry->tool;
    struct list letters = {0};
    struct checkpoint checkpoint;
    struct standing standing;
    bool ok = letters_pick(tool->db, retry->ids, &retry->arena, &letters, error) &&
              db_read_checkpoint(tool->db, &checkpoint, error) &&
              redis_read_standing(tool->redis, &checkpoint, &standing, error);
    list_sort(&letters, compare_letters);
    for (size_t i = 0; ok && i < letters.count; i++) {
        const struct letter *letter = letters.items[i];
        struct batch *batch = batch_new(tool->model, letter->entry);
        if (epoch_is(letter->epoch, standing.epoch) &&
            entry_id_compare(letter->entry, standing.deleted) > 0)
            ok = redis_read_entry(tool->redis, letter->entry, batch, error);
        if (ok)
            consider(retry, letter, batch);
        batch_free(batch);
    }
    return ok;
}

static bool take_batch(void *sequels, struct batch *batch, struct error *error)
{
    (void)error;
    sequels_read(sequels, batch);
    return true;
}

/* Reads on to the end of the stream, and appends the events that nothing has overruled. */
static bool try_append(struct retry *retry, const struct list *candidates, struct error *error)
{
    struct redis *redis = retry->tool.redis;
    if (!retained_read(redis, &retry->read_to, take_batch, &retry->sequels, error))
        return false;
    void *items[LETTERS_IN_A_CALL];
    struct list events = {items};
    for (size_t i = 0; i < candidates->count; i++) {
        struct candidate *candidate = candidates->items[i];
        if (!sequels_overrule(&retry->sequels, &candidate->event))
            items[events.count++] = &candidate->event;
    }
    fault_point("before-retry");
    struct entry_id *entries = arena_new(&retry->arena, events.count * sizeof *entries);
    if (!redis_append_again(redis, retry->read_to, &events, entries, error))
        return false;
    for (size_t i = 0; i < events.count; i++)
        list_append_in(&retry->arena, &retry->appended, &entries[i]);
    retry->report->overruled += (int64_t)(candidates->count - events.count);
    return true;
}

/* If this is cut short before the letters are closed, to repeat it does no harm. */
static bool append(struct retry *retry, const struct list *candidates, struct error *error)
{
    bool ok = false;
    do
        ok = tool_wait_for_room(&retry->tool, error) && try_append(retry, candidates, error);
    while (!ok && error->kind == ERROR_STALE);
    return ok && letters_close(&retry->tool, candidates, error);
}

static bool count_outcomes(struct retry *retry, struct error *error)
{
    struct list letters = {0};
    if (!letters_pick(retry->tool.db, &(struct list){0}, &retry->arena, &letters, error))
        return false;
    list_sort(&letters, compare_letters);
    for (size_t i = 0; i < retry->appended.count; i++) {
        struct letter key = {.entry = *(const struct entry_id *)retry->appended.items[i]};
        bool failed = list_find(&letters, &key, compare_letters) != NULL;
        *(failed ? &retry->report->failed : &retry->report->stored) += 1;
    }
    return true;
}

static bool retry_all(void *context, struct error *error)
{
    struct retry *retry = context;
    if (!tool_wait_until_sound(&retry->tool, error) || !find_candidates(retry, error))
        return false;
    for (size_t start = 0; start < retry->candidates.count; start += LETTERS_IN_A_CALL) {
        struct list piece = list_slice(&retry->candidates, start, LETTERS_IN_A_CALL);
        if (start == 0)
            retry->read_to = ((const struct letter *)piece.items[0])->entry;
        if (!append(retry, &piece, error))
            return false;
    }
    return tool_wait(&retry->tool, error) && count_outcomes(retry, error);
}

bool retry_run(struct config *config, const struct list *ids, struct retry_report *report,
               struct error *error)
{
    struct retry retry = {tool_new(config), ids, report};
    bool ok = tool_open(&retry.tool, error) && tool_lead(&retry.tool, retry_all, &retry, error);
    sequels_free(&retry.sequels);
    arena_free(&retry.arena);
    tool_free(&retry.tool);
    return ok;
}
