#include "jobs/flush.h"

#include "base/clock.h"
#include "base/fault.h"
#include "base/log.h"
#include "base/stop.h"
#include "mysql/commit.h"
#include "mysql/dead_letters.h"
#include "mysql/read.h"
#include "redis/halt.h"
#include "redis/leader.h"
#include "redis/settle.h"
#include "redis/stream.h"

enum { DEAD_LETTER_BYTES = 2 * 1024 * 1024, COMMIT_TRIES = 6, REPORT_EVERY_MS = 10000 };

/* How many more entries the batch takes. */
static size_t room_in(const struct leader *leader, const struct batch *batch)
{
    size_t size = (size_t)leader->team->config->batch_size;
    if (batch->closed)
        return 0;
    /* The cache never goes back, so a settle that was cut short is repeated whole. */
    if (!batch->repeated && entry_id_compare(batch->last, leader->cache.settling) < 0)
        return size;
    if (batch->entry_count >= size || batch->dead_letter_bytes > DEAD_LETTER_BYTES)
        return 0;
    return size - batch->entry_count;
}

/* Only a batch that is repeated has a sieve. */
static bool read_batch(struct leader *leader, struct batch *batch, struct entry_id until,
                       struct sieve *sieve, bool *more, struct error *error)
{
    for (*more = true; *more && room_in(leader, batch) > 0;)
        if (!redis_read_page(leader->redis, batch, until, room_in(leader, batch), more, error))
            return false;
    if (sieve)
        sieve_apply(sieve, batch);
    batch_merge(batch);
    return true;
}

static void report_dead_letters(struct leader *leader, const struct batch *batch)
{
    int64_t now_ms = clock_steady_ms();
    if (batch->dead_letters.count == 0 || now_ms < leader->next_report_ms)
        return;
    leader->next_report_ms = now_ms + REPORT_EVERY_MS;
    const struct dead_letter *first = batch->dead_letters.items[0];
    log_warning("events are being set aside, such as {%s}: %s. See `likesync dead list`",
                first->event, first->reason);
}

static bool commit(struct leader *leader, struct batch *batch, struct error *error)
{
    for (int tries = 1; !db_commit(leader->db, &leader->checkpoint, batch, error); tries++) {
        if (error->kind != ERROR_CONFLICT || tries == COMMIT_TRIES)
            return false;
        clock_sleep(tries);
    }
    report_dead_letters(leader, batch);
    fault_point("after-commit");
    return true;
}

static void list_authors(struct batch *batch, struct list *authors)
{
    for (size_t i = 0; i < batch->model->relations.count; i++) {
        const struct list *targets = &batch->parts[i].targets;
        for (size_t j = 0; j < targets->count; j++) {
            const struct tally *target = targets->items[j];
            if (!target->author)
                continue;
            struct tally *author = arena_new(&batch->arena, sizeof *author);
            author->id = target->author;
            list_append(authors, author);
        }
    }
    list_sort_unique(authors, tally_compare);
}

/* Likes received are read again, but only for the authors whose figure is cached. */
static bool settle_received(struct leader *leader, struct batch *batch, struct error *error)
{
    int64_t term = leader->checkpoint.term;
    struct list authors = {0};
    struct list cached = {0};
    if (!batch->model->received.owned)
        list_authors(batch, &authors);
    bool ok = redis_find_cached_authors(leader->redis, term, batch, &authors, error);
    for (size_t i = 0; ok && i < authors.count; i++)
        if (((const struct tally *)authors.items[i])->exists)
            list_append(&cached, authors.items[i]);
    ok = ok && db_read_received(leader->db, &cached, error) &&
         redis_settle_received(leader->redis, term, batch, &cached, error);
    list_release(&authors);
    list_release(&cached);
    return ok;
}

static bool settle(struct leader *leader, struct batch *batch, struct error *error)
{
    int64_t term = leader->checkpoint.term;
    if (!redis_settle_pairs(leader->redis, term, batch, error) ||
        !settle_received(leader, batch, error) ||
        !redis_settle_forgotten(leader->redis, term, batch, error) ||
        !redis_settle_finish(leader->redis, term, batch, error))
        return false;
    leader->cache = (struct cache){batch->last, batch->last};
    return true;
}

static bool catch_up(struct leader *leader, struct batch *batch, struct error *error)
{
    bool more = false;
    if (!read_batch(leader, batch, leader->checkpoint.position, NULL, &more, error))
        return false;
    if (batch->entry_count == 0)
        return FAIL(error, ERROR_DEPOSED, "the checkpoint's entry is gone from the stream");
    return db_recall(leader->db, &leader->checkpoint, batch, error) && settle(leader, batch, error);
}

static bool go_on(struct leader *leader, struct batch *batch, bool *more, struct error *error)
{
    return read_batch(leader, batch, ENTRY_ID_END, NULL, more, error) &&
           (batch->entry_count == 0 ||
            (commit(leader, batch, error) && settle(leader, batch, error)));
}

bool flush_batch(struct leader *leader, bool *more, struct error *error)
{
    struct batch *batch = batch_new(&leader->team->config->model, leader->cache.settled);
    *more = entry_id_compare(leader->cache.settled, leader->checkpoint.position) < 0;
    bool ok = *more ? catch_up(leader, batch, error) : go_on(leader, batch, more, error);
    batch_free(batch);
    return ok;
}

static bool repeat_batch(struct leader *leader, struct sieve *sieve, struct entry_id *position,
                         bool *more, struct error *error)
{
    struct standing standing;
    if (!redis_read_standing(leader->redis, &leader->checkpoint, &standing, error))
        return false;
    if (standing.halted || standing.redo != leader->redo || stop_requested())
        return FAIL(error, ERROR_DEPOSED, "the resume was cut short");
    struct batch *batch = batch_new(&leader->team->config->model, *position);
    batch->repeated = true;
    sieve->undone_to = standing.undone_to;
    bool ok = read_batch(leader, batch, leader->checkpoint.position, sieve, more, error) &&
              commit(leader, batch, error);
    *position = batch->last;
    batch_free(batch);
    return ok;
}

bool flush_again(struct leader *leader, struct error *error)
{
    log_info("storing the retained events again");
    struct entry_id position = leader->redo_after;
    struct sieve sieve = {0};
    bool ok = db_read_dead_entries(leader->db, &sieve, error);
    for (bool more = true; ok && more;)
        ok = repeat_batch(leader, &sieve, &position, &more, error);
    sieve_free(&sieve);
    return ok && redis_finish_redo(leader->redis, leader->checkpoint.term, leader->redo, error);
}
