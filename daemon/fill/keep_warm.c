/* A slow walk through a view's recently named keys, which queues those that are missing or about to
 * expire.
 *
 * Listens for the bell that a waiting caller rings, and for Redis's expiry notifications.
 * Both only make refills quicker, so a lost message does no harm. */
#include "fill/fill.h"
#include "fill/queues.h"

/* Queues the view's kept keys that will not outlive the margin. Says how many it keeps in all. */
static bool redis_sweep(struct redis *redis, int64_t term, const struct view *view,
                        int64_t margin_ms, struct cursor *cursor, int64_t *kept,
                        struct error *error)
{
    redis_begin_fenced(redis, "_sweep", term);
    redis_add(redis, view->name);
    redis_add_number(redis, margin_ms);
    struct reply reply;
    if (!redis_call_with_cursor(redis, cursor, &reply, error))
        return false;
    *kept = reply_number(reply_at(reply, 1));
    return reply_check(reply, error);
}

/* A pass takes a twentieth of the keys' lifetime, so each is seen at least twice in its last
 * eighth. Its steps are spread over that time. */
bool keep_warm_step(struct keep_warm *sweep, struct redis *redis, int64_t term,
                    const struct view *view, struct error *error)
{
    int64_t life_ms = view->ttl_ms > 0 ? MIN(view->ttl_ms, DAY_MS) : DAY_MS;
    int64_t kept = 0;
    if (clock_steady_ms() < sweep->due_ms)
        return true;
    if (!redis_sweep(redis, term, view, life_ms / 8, &sweep->cursor, &kept, error))
        return false;
    sweep->due_ms = clock_steady_ms() + life_ms / 20 / (kept / KEYS_PER_CALL + 1);
    return true;
}

static bool subscribe(struct redis *redis, struct error *error)
{
    char expired[48];
    snprintf(expired, sizeof expired, "__keyevent@%d__:expired",
             (int)redis_config(redis)->redis.db);
    redis_begin(redis, "SUBSCRIBE");
    redis_add_key(redis, "bell");
    redis_add(redis, expired);
    return redis_call(redis, error);
}

struct listening {
    const struct config *config;
    struct key_page *expired;
};

/* The payload of a wakeup is empty, which is no view's key. */
static void take_expired_key(void *context, struct span key)
{
    const struct listening *listening = context;
    key_page_add(listening->expired, listening->config, key, false);
}

bool redis_listen(struct redis *redis, int64_t duration_ms, struct key_page *expired,
                  struct error *error)
{
    if (!redis_is_connected(redis))
        return subscribe(redis, error);
    return redis_read_messages(redis, duration_ms, take_expired_key,
                               &(struct listening){redis_config(redis), expired}, error);
}

bool redis_note_expired(struct redis *redis, int64_t term, const struct key_page *keys,
                        struct error *error)
{
    return redis_call_for_keys(redis, "_expired", term, keys, error);
}
