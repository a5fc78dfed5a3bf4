/* One round of fills: samples the queues in Redis, reads those keys from MySQL, and caches them
 * through the functions in fill.lua. */
#include "fill/fill.h"

#include "base/log.h"
#include "base/metrics.h"
#include "leader/checkpoint_row.h"
#include "login/login.h"

#include <stdlib.h>
#include <string.h>

enum {
    URGENT_KEYS = 250,     /* in a round, from each of the callers' queues */
    BACKGROUND_KEYS = 125, /* from each other queue, to keep the calls to Redis short */
    QUEUE_BUDGET_MS = 20,  /* for beginning the loads of one queue, and for continuing all */
    BACKGROUND_LOADS = 8,  /* With this many large loads, only urgent ones begin. */
    ROWS_PAUSE_FACTOR = 4, /* The row caches pause this many times as long as they took. */
    ROWS_PAUSE_MAX_MS = 200,
};

/* Most urgent first. */
enum queue { QUEUE_NOW, QUEUE_SOON, QUEUE_BULK, QUEUE_COUNT };
static const char *const queue_names[] = {"now", "soon", "bulk"};

/* A view or row cache backs off alone when its table is missing, forbidden or locked. */
struct backoff {
    struct outage outage;
    int64_t until_ms;
};

/* The keys that one round takes from the queues. */
struct sample {
    struct list keys[QUEUE_COUNT];   /* struct view_key */
    struct list *row_keys;           /* a list of struct row_key for each row cache */
    bool fillable;                   /* No settle is under way. */
    struct entry_id position, batch; /* the checkpoint that the snapshot must have */
    struct arena arena;
};

struct filler filler_new(const struct config *config)
{
    const struct list *views = &config->model.views;
    const struct list *caches = &config->model.row_caches;
    struct filler filler = {&config->model, {redis_new(config), db_new(config, DB_READER)}};
    filler.backoffs = memory_new((views->count + caches->count) * sizeof *filler.backoffs);
    for (size_t i = 0; i < views->count; i++)
        filler.backoffs[i].outage.job = ((const struct view *)views->items[i])->name;
    for (size_t i = 0; i < caches->count; i++)
        filler.backoffs[views->count + i].outage.job =
            ((const struct row_cache *)caches->items[i])->name;
    return filler;
}

void filler_free(struct filler *filler)
{
    for (size_t i = 0; i < filler->model->partition_count; i++)
        filler_drop_loads(filler, i);
    redis_free(filler->fill.redis);
    db_free(filler->fill.db);
    free(filler->backoffs);
}

static struct list *loads_of(struct filler *filler)
{
    return &filler->loads[redis_partition(filler->fill.redis)->index];
}

/* Starts or ends the backoff with this index. Returns `ok`. */
static bool note_outcome(struct filler *filler, size_t index, bool ok, const struct error *error)
{
    struct backoff *backoff = &filler->backoffs[index];
    if (ok) {
        outage_over(&backoff->outage);
    } else if ((error->kind == ERROR_SERVER && !redis_is_away(filler->fill.redis)) ||
               error->kind == ERROR_SCHEMA || error->kind == ERROR_CONFLICT) {
        backoff->until_ms = clock_steady_ms() + outage_failed(&backoff->outage, error);
        filler->failure_handled = true;
    }
    return ok;
}

/* Fills all of the queue's keys that belong to this view. */
static bool fill_values(struct filler *filler, const struct view *view, const struct list *queue,
                        struct error *error)
{
    struct list keys = {0};
    struct arena arena = {0};
    for (size_t i = 0; i < queue->count; i++)
        if (((const struct view_key *)queue->items[i])->view == view)
            list_append_in(&arena, &keys, queue->items[i]);
    if (keys.count == 0)
        return true;
    list_sort(&keys, view_key_compare);
    bool ok = view->kind->fill_keys(&filler->fill, view, &keys, &arena, error);
    arena_free(&arena);
    metric_add(METRIC_REFILLS, ok ? (int64_t)keys.count : 0);
    return note_outcome(filler, view->index, ok, error);
}

static bool is_backing_off(const struct filler *filler, size_t index)
{
    return filler->backoffs[index].until_ms > clock_steady_ms();
}

static void load_free(struct load *load)
{
    page_cursor_free(&load->stored);
    free(load);
}

static bool load_step(struct filler *filler, struct load *load, struct error *error)
{
    bool ok = load->key.view->kind->load_page(&filler->fill, load, error);
    metric_add(METRIC_REFILLS, ok && load->phase == LOAD_DONE);
    return note_outcome(filler, load->key.view->index, ok, error);
}

static bool is_loading(struct filler *filler, const struct view_key *key)
{
    for (size_t i = 0; i < loads_of(filler)->count; i++) {
        const struct view_key *other = &((const struct load *)loads_of(filler)->items[i])->key;
        if (other->view == key->view && strcmp(other->id.text, key->id.text) == 0 &&
            other->block == key->block)
            return true;
    }
    return false;
}

static bool fill_queue(struct filler *filler, const struct list *queue, bool urgent,
                       struct error *error)
{
    for (size_t i = 0; i < filler->model->views.count; i++) {
        const struct view *view = filler->model->views.items[i];
        if (view->kind->fill_keys && !fill_values(filler, view, queue, error))
            return false;
    }
    int64_t deadline_ms = clock_steady_ms() + QUEUE_BUDGET_MS;
    for (size_t i = 0; i < queue->count && clock_steady_ms() < deadline_ms; i++) {
        const struct view_key *key = queue->items[i];
        if (key->view->kind->load_page && (urgent || filler->large_loads < BACKGROUND_LOADS) &&
            !is_loading(filler, key)) {
            struct load *load = memory_new(sizeof *load);
            load->key = *key;
            list_append(loads_of(filler), load);
            if (!load_step(filler, load, error))
                return false;
            filler->large_loads += load->phase != LOAD_DONE;
        }
    }
    return true;
}

/* Takes the first `count` loads a step further, in turn, for as long as the budget lasts. */
static bool continue_loads(struct filler *filler, size_t count, struct error *error)
{
    int64_t deadline_ms = clock_steady_ms() + QUEUE_BUDGET_MS;
    for (size_t i = 0; i < count && clock_steady_ms() < deadline_ms; i++) {
        struct load *load = loads_of(filler)->items[filler->load_steps++ % count];
        if (!is_backing_off(filler, load->key.view->index) && !load_step(filler, load, error))
            return false;
    }
    return true;
}

/* Also drops the loads that could not begin. The others outlast a backoff, so that a table that is
 * often locked for a moment does not keep a large set from ever being loaded. */
static void drop_finished(struct filler *filler)
{
    size_t kept = 0;
    for (size_t i = 0; i < loads_of(filler)->count; i++) {
        struct load *load = loads_of(filler)->items[i];
        if (load->phase == LOAD_DONE || load->phase == LOAD_NEW)
            load_free(load);
        else
            loads_of(filler)->items[kept++] = load;
    }
    loads_of(filler)->count = kept;
}

static size_t count_active_loads(struct filler *filler)
{
    size_t count = 0;
    for (size_t i = 0; i < loads_of(filler)->count; i++) {
        const struct load *load = loads_of(filler)->items[i];
        count += !is_backing_off(filler, load->key.view->index);
    }
    return count;
}

static bool fill_row_caches(struct filler *filler, const struct sample *sample, struct error *error)
{
    const struct list *caches = &filler->model->row_caches;
    int64_t began_ms = clock_steady_ms();
    for (size_t i = 0; i < caches->count; i++) {
        if (sample->row_keys[i].count == 0)
            continue;
        bool ok = row_cache_fill(&filler->fill, &sample->row_keys[i], error);
        if (!note_outcome(filler, filler->model->views.count + i, ok, error))
            return false;
        int64_t now_ms = clock_steady_ms();
        filler->rows_due_ms =
            now_ms + MIN(ROWS_PAUSE_FACTOR * (now_ms - began_ms), ROWS_PAUSE_MAX_MS);
    }
    return true;
}

static bool fill_sample(struct filler *filler, const struct sample *sample, struct error *error)
{
    if (!sample->fillable)
        return FAIL(error, ERROR_STALE, "a settle is under way");
    filler->failure_handled = false;
    struct checkpoint *snapshot = &filler->fill.snapshot;
    struct open_tables open_tables = {0};
    filler->fill.open_tables = &open_tables;
    /* At another checkpoint Redis would refuse the fills, so spare MySQL the queries. */
    bool ok =
        db_begin_snapshot(filler->fill.db, redis_partition(filler->fill.redis), snapshot, error) &&
        ((entry_id_compare(snapshot->position, sample->position) == 0 &&
          entry_id_compare(snapshot->batch, sample->batch) == 0) ||
         FAIL(error, ERROR_STALE, "the cache is not at MySQL's checkpoint"));
    size_t earlier_loads = loads_of(filler)->count;
    for (enum queue queue = 0; ok && queue < QUEUE_COUNT; queue++)
        ok = fill_queue(filler, &sample->keys[queue], queue == QUEUE_NOW, error);
    ok = ok && continue_loads(filler, earlier_loads, error) &&
         fill_row_caches(filler, sample, error);
    db_rollback(filler->fill.db);
    arena_free(&open_tables.arena);
    filler->fill.open_tables = NULL;
    drop_finished(filler);
    return ok || filler->failure_handled;
}

static bool sample_row_keys(const struct filler *filler, struct sample *sample, bool *busy,
                            struct error *error)
{
    const struct list *caches = &filler->model->row_caches;
    const struct backoff *backoffs = filler->backoffs + filler->model->views.count;
    sample->row_keys = arena_new(&sample->arena, caches->count * sizeof *sample->row_keys);
    for (size_t i = 0; i < caches->count; i++) {
        if (clock_steady_ms() >= MAX(filler->rows_due_ms, backoffs[i].until_ms) &&
            !redis_read_asked(filler->fill.redis, filler->fill.term, caches->items[i],
                              &sample->arena, &sample->row_keys[i], error))
            return false;
        *busy = *busy || sample->row_keys[i].count > 0;
    }
    return true;
}

/* Discards the queued keys that match no view, as after a change of config. Also discards those of
 * a view that is backing off, since readers and keep-warm will ask again. But those stay in the
 * bulk queue, because an admin command or a resync waits for them. */
static bool sample_view_keys(const struct filler *filler, bool background, struct sample *sample,
                             struct error *error)
{
    struct redis *redis = filler->fill.redis;
    redis_begin_fenced(redis, "_wanted", filler->fill.term);
    redis_add_number(redis, URGENT_KEYS);
    redis_add_number(redis, background ? BACKGROUND_KEYS : 0);
    struct reply reply;
    if (!redis_call_for_reply(redis, &reply, error))
        return false;
    sample->fillable = !reply_is_nil(reply_at(reply, 0));
    sample->position = reply_optional_entry(reply_at(reply, 0));
    sample->batch = reply_optional_entry(reply_at(reply, 1 + QUEUE_COUNT));

    struct list discards[QUEUE_COUNT] = {0};
    for (enum queue queue = 0; queue < QUEUE_COUNT; queue++) {
        struct reply texts = reply_at(reply, 1 + queue);
        for (size_t i = 0; i < reply_count(texts); i++) {
            const char *text = reply_string(reply_at(texts, i));
            struct view_key *key = arena_new(&sample->arena, sizeof *key);
            bool known = view_key_parse(filler->model, text, key);
            if (known && !is_backing_off(filler, key->view->index))
                list_append_in(&sample->arena, &sample->keys[queue], key);
            else if (!known || queue != QUEUE_BULK)
                list_append_in(&sample->arena, &discards[queue],
                               arena_string(&sample->arena, text));
        }
    }
    bool ok = reply_check(reply, error);
    for (enum queue queue = 0; ok && queue < QUEUE_COUNT; queue++) {
        redis_begin_fenced(redis, "_discard", filler->fill.term);
        redis_add(redis, queue_names[queue]);
        redis_add_all(redis, &discards[queue]);
        ok = discards[queue].count == 0 || redis_call(redis, error);
    }
    return ok;
}

bool filler_run_round(struct filler *filler, bool background, bool *busy, struct error *error)
{
    struct sample sample = {0};
    filler->large_loads = count_active_loads(filler);
    *busy = filler->large_loads > 0;
    bool ok = sample_row_keys(filler, &sample, busy, error) &&
              sample_view_keys(filler, background, &sample, error);
    for (enum queue queue = 0; queue < QUEUE_COUNT; queue++)
        *busy = *busy || sample.keys[queue].count > 0;
    ok = ok && (!*busy || fill_sample(filler, &sample, error));
    arena_free(&sample.arena);
    return ok;
}

void filler_drop_loads(struct filler *filler, size_t partition)
{
    struct list *loads = &filler->loads[partition];
    for (size_t i = 0; i < loads->count; i++)
        load_free(loads->items[i]);
    list_release(loads);
}

bool redis_request(struct redis *redis, const struct view *view, const struct list *keys,
                   int64_t *waiting, struct error *error)
{
    redis_begin_function(redis, "_request");
    if (view) {
        redis_add(redis, view->name);
        redis_add_key_ids(redis, keys);
    }
    return redis_call_for_number(redis, waiting, error);
}

static bool call_in_partition(const struct fill *fill, const char *name, const struct view *view,
                              const struct list *keys, struct error *error)
{
    for (size_t start = 0; start < keys->count; start += KEYS_PER_CALL) {
        struct list chunk = list_slice(keys, start, KEYS_PER_CALL);
        redis_begin_fenced(fill->redis, name, fill->term);
        redis_add(fill->redis, view->name);
        redis_add_key_ids(fill->redis, &chunk);
        if (!redis_call(fill->redis, error))
            return false;
    }
    return true;
}

bool redis_call_for_keys(const struct fill *fill, const char *name, struct key_page *page,
                         struct error *error)
{
    const struct model *model = redis_model(fill->redis);
    const struct partition *selected = redis_partition(fill->redis);
    bool ok = true;
    for (size_t view = 0; ok && view < model->views.count; view++) {
        const struct list *keys =
            partitions_split(model, &page->items[view], view_key_id, &page->arena);
        for (size_t i = 0; ok && redis_select_index(fill->redis, i); i++)
            ok = call_in_partition(fill, name, model->views.items[view], &keys[i], error);
    }
    redis_select(fill->redis, selected);
    return ok;
}
