/* The Redis calls that read, append to and trim the stream. */
#include "stream/stream.h"

#include "base/thread.h"
#include "stream/state.h"

#include <stdlib.h>

enum { PAGE_ENTRIES = 1000, USUAL_FIELDS = 32 };

static void add_entry(struct batch *batch, struct reply reply)
{
    struct reply fields = reply_at(reply, 1);
    size_t count = reply_count(fields);
    struct span usual[USUAL_FIELDS];
    struct span *spans = count <= USUAL_FIELDS ? usual : memory_new(count * sizeof *spans);
    for (size_t i = 0; i < count; i++)
        spans[i] = reply_span(reply_at(fields, i));
    batch_add(batch, &(struct entry){reply_entry(reply_at(reply, 0)), spans, count});
    if (spans != usual)
        free(spans);
}

static bool fail_gap(struct entry_id position, struct error *error)
{
    return FAIL(error, ERROR_TERM_ENDED, "the stream no longer reaches back to entry %s",
                entry_id_format(position).text);
}

/* A read from 0-0 has no known entry to look for, so Redis finds a gap by its entry counts. */
static bool check_start(struct redis *redis, struct error *error)
{
    struct checkpoint start = {0};
    struct stream_state state;
    return redis_read_stream_state(redis, &start, &state, error) &&
           (state.unbroken || fail_gap(start.position, error));
}

static struct entry_id id_at(struct reply page, size_t index)
{
    return reply_entry(reply_at(reply_at(page, index), 0));
}

static void begin_range(struct redis *redis, struct entry_id first, struct entry_id last,
                        size_t count)
{
    redis_begin(redis, "XRANGE");
    redis_add(redis, redis_stream(redis));
    redis_add_entry(redis, first);
    redis_add_entry(redis, last);
    redis_add(redis, "COUNT");
    redis_add_number(redis, (int64_t)count);
}

/* Reads up to `most` entries, but no more than a page. If `most` is two pages or more, it may also
 * ask for the next page, which Redis then prepares while this one is decoded. */
static bool read_page(struct redis *redis, struct batch *batch, struct entry_id until, size_t most,
                      bool *more, struct error *error)
{
    /* A page begins with the last entry that we have. A trim takes the oldest entries first, so
     * if that entry is still there, so are all later ones. */
    size_t known = entry_id_is_start(batch->run->last) ? 0 : 1;
    bool is_asked_for = redis_awaits_reply(redis);
    size_t count = known + (is_asked_for ? PAGE_ENTRIES : MIN(most, PAGE_ENTRIES));
    struct reply page;
    if (is_asked_for) {
        if (!redis_receive(redis, &page, error))
            return false;
    } else {
        begin_range(redis, batch->run->last, until, count);
        if (!redis_call_for_reply(redis, &page, error))
            return false;
    }
    size_t found = reply_count(page);
    if (known && (found == 0 || entry_id_compare(id_at(page, 0), batch->run->last) != 0))
        return reply_check(page, error) && fail_gap(batch->run->last, error);
    if (known && found == count && most / 2 >= PAGE_ENTRIES) {
        begin_range(redis, id_at(page, found - 1), until, 1 + PAGE_ENTRIES);
        redis_send_now(redis);
    }

    for (size_t i = known; i < found; i++)
        add_entry(batch, reply_at(page, i));
    *more = found == count || batch->closed;
    return reply_check(page, error) &&
           (known || found == 0 || batch->repeated || check_start(redis, error));
}

bool redis_read_pages(struct redis *redis, struct batch *batch, struct entry_id until,
                      size_t (*room_in)(const void *context, const struct batch *batch),
                      const void *context, bool *more, struct error *error)
{
    redis_drop_replies(redis);
    redis_select(redis, batch->run->partition);
    bool ok = true;
    for (*more = true; ok && *more && room_in(context, batch) > 0;)
        ok = read_page(redis, batch, until, room_in(context, batch), more, error);
    /* A page may be left over. Its failure still counts: a failover is reported only once. */
    return ok && redis_receive_all(redis, error);
}

bool redis_read_page(struct redis *redis, struct batch *batch, struct entry_id until, size_t most,
                     bool *more, struct error *error)
{
    redis_drop_replies(redis);
    redis_select(redis, batch->run->partition);
    return read_page(redis, batch, until, MIN(most, PAGE_ENTRIES), more, error);
}

static const char *whole_string(const void *id)
{
    return id;
}

bool redis_append_admin_commands(struct redis *redis, enum admin_command_kind kind,
                                 const struct type *type, const char *verb, const struct list *ids,
                                 struct error *error)
{
    struct arena arena = {0};
    const struct list *lists = partitions_split(redis_model(redis), ids, whole_string, &arena);
    bool ok = true;
    for (size_t i = 0; ok && redis_select_index(redis, i); i++) {
        redis_begin_function(redis, "_order");
        redis_add(redis, admin_command_kind_name(kind));
        redis_add(redis, type->name);
        redis_add(redis, verb);
        redis_add_all(redis, &lists[i]);
        ok = lists[i].count == 0 || redis_call(redis, error);
    }
    arena_free(&arena);
    return ok;
}

bool redis_ask_resync(struct redis *redis, const char *reason, struct error *error)
{
    redis_begin_function(redis, "_ask_resync");
    redis_add(redis, reason);
    return redis_call(redis, error);
}

bool redis_read_entry(struct redis *redis, struct entry_id entry, struct batch *batch,
                      struct error *error)
{
    redis_begin(redis, "XRANGE");
    redis_add(redis, redis_stream(redis));
    redis_add_entry(redis, entry);
    redis_add_entry(redis, entry);
    struct reply page;
    if (!redis_call_for_reply(redis, &page, error))
        return false;
    if (reply_count(page) > 0)
        add_entry(batch, reply_at(page, 0));
    return reply_check(page, error);
}

bool redis_find_entry(struct redis *redis, struct entry_id *position, struct error *error)
{
    redis_begin_function(redis, "_find_entry");
    redis_add_entry(redis, *position);
    return redis_call_for_entry(redis, position, error);
}

bool retained_read(struct redis *redis, struct entry_id *position,
                   bool (*take)(void *context, struct batch *batch, struct error *error),
                   void *context, struct error *error)
{
    bool ok = true;
    for (bool more = true; ok && more;) {
        struct batch *batch =
            batch_new_after(redis_model(redis), redis_partition(redis), *position);
        batch->repeated = true;
        ok = redis_read_page(redis, batch, ENTRY_ID_END, SIZE_MAX, &more, error) &&
             take(context, batch, error) &&
             (!stop_requested() || FAIL(error, ERROR_NO, "interrupted: it is safe to run again"));
        *position = batch->run->last;
        batch_free(batch);
    }
    if (!ok && error->kind == ERROR_TERM_ENDED)
        return FAIL(error, ERROR_NO, "the stream was trimmed while it was being read: run again");
    return ok;
}

bool redis_read_fullness(struct redis *redis, enum fullness *fullness, struct error *error)
{
    struct reply info;
    if (!redis_read_info(redis, "memory", &info, error))
        return false;
    int64_t limit = reply_info_number(info, "maxmemory");
    /* Redis does not count the buffers of its replicas and its AOF against maxmemory. */
    int64_t used = reply_info_number(info, "used_memory") -
                   reply_info_number(info, "mem_not_counted_for_evict");
    bool evicts = !span_is(reply_info(info, "maxmemory_policy"), "noeviction");
    *fullness = limit == 0 || used < limit / 10 * 9 ? REDIS_HAS_ROOM
                : evicts || used < limit            ? REDIS_NEARLY_FULL
                                                    : REDIS_OVERFULL;
    return reply_check(info, error);
}

bool redis_trim(struct redis *redis, int64_t term, enum fullness fullness, int64_t *removed,
                struct error *error)
{
    redis_begin_fenced(redis, "_trim", term);
    redis_add_number(redis, redis_config(redis)->retain_ms);
    redis_add_number(redis,
                     partition_share(redis_model(redis), redis_config(redis)->retain_events));
    redis_add_number(redis, fullness);
    return redis_call_for_number(redis, removed, error);
}
