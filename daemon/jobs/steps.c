#include "jobs/steps.h"

#include "base/clock.h"
#include "base/metrics.h"
#include "mysql/read.h"
#include "redis/login.h"
#include "redis/settle.h"
#include "redis/stream.h"

enum { DEAD_LETTER_BYTES = 2 * 1024 * 1024 };

/* How many more entries the batch takes. */
static size_t room_in(const struct leader *leader, const struct batch *batch)
{
    /* A commit goes on although the settle beside it fails, so MySQL may be two batches ahead. Its
     * counts include both: to settle them one by one would count the second's writes twice. */
    size_t size = (size_t)leader->team->config->batch_size * (batch->recalled ? 2 : 1);
    if (batch->closed)
        return 0;
    /* The cache never goes back, so a settle that was cut short is repeated whole. */
    if (!batch->repeated && entry_id_compare(batch->last, leader->cache.settling) < 0)
        return size;
    if (batch->entry_count >= size || batch->dead_letter_bytes > DEAD_LETTER_BYTES)
        return 0;
    return size - batch->entry_count;
}

static bool read_entries(struct leader *leader, struct batch *batch, struct entry_id until,
                         struct error *error)
{
    batch->began_ms = clock_steady_ms();
    for (batch->more = true; batch->more && room_in(leader, batch) > 0;)
        if (!redis_read_page(leader->redis, batch, until, room_in(leader, batch), &batch->more,
                             error))
            return false;
    return true;
}

bool step_read(struct leader *leader, struct batch *batch, struct entry_id until,
               struct error *error)
{
    if (!read_entries(leader, batch, until, error))
        return false;
    batch_merge(batch);
    return true;
}

bool step_reread(struct leader *leader, struct batch *batch, struct sieve *sieve,
                 struct error *error)
{
    if (!read_entries(leader, batch, leader->checkpoint.position, error))
        return false;
    sieve_apply(sieve, batch);
    batch_merge(batch);
    return true;
}

/* Without the gains, likes received are read again, for the authors whose figure is cached. */
static bool settle_received(struct leader *leader, struct batch *batch, struct error *error)
{
    int64_t term = leader->checkpoint.term;
    struct list authors = batch_list_authors(batch);
    struct list unknown = {0};
    bool ok = redis_settle_authors(leader->redis, term, batch, &authors, &unknown, error) &&
              (unknown.count == 0 || db_read_received(leader->db, &unknown, error)) &&
              redis_settle_received(leader->redis, term, batch, &unknown, error);
    list_release(&authors);
    list_release(&unknown);
    return ok;
}

bool step_settle(struct leader *leader, struct batch *batch, struct error *error)
{
    int64_t term = leader->checkpoint.term;
    if (!settle_received(leader, batch, error) ||
        !redis_settle_pairs(leader->redis, term, batch, error) ||
        !redis_settle_tickets(leader->redis, term, batch, error) ||
        !redis_settle_forgotten(leader->redis, term, batch, error) ||
        !redis_settle_finish(leader->redis, term, batch, error))
        return false;
    metric_observe(METRIC_BATCH_TIME, clock_steady_ms() - batch->began_ms);
    leader->cache = (struct cache){batch->last, batch->last};
    return true;
}
