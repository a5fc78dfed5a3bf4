/* liblikesync: a typed call for each of likesync's Redis functions, and the names and limits that
 * applications can rely on.
 *
 * Ownership  Arguments are read only during the call, and a NULL string counts as "". Results go
 *            into the caller's own memory. Only likesync_rows leaves something to be freed.
 * Threads    A client serves one thread at a time, and does not survive a fork. Clients share
 *            nothing, so give each thread its own.
 * Waiting    Calls block. While the cache does not know the answer, they ask again until the
 *            client's deadline. If the connection breaks before that, they are sent once more on a
 *            new one, except for toggle, flip and captcha_check, which are never sent twice.
 * Failure    Every result is set whatever the status: to LIKESYNC_UNKNOWN, or empty, if need be.
 *            The library never prints or aborts, and holds back the SIGPIPE of its own writes.
 *            (hiredis before 1.0 does not survive all of its own failed allocations.)
 *
 * Later releases add calls and statuses, and change none of these structs. */
#ifndef LIKESYNC_H
#define LIKESYNC_H

#include <stddef.h>
#include <stdint.h>

#define LIKESYNC_VERSION "0.1.0"

/* The layout of the likesync_* tables, the stream's entries and the bookkeeping in Redis. */
#define LIKESYNC_FORMAT 1

#define LIKESYNC_DEFAULT_STREAM "likesync:events"

/* Bytes in an id. Its column may allow fewer. */
#define LIKESYNC_ID_MAX 64

/* Bytes in all the names and values of one event. */
#define LIKESYNC_EVENT_MAX 4096

/* Ids in one call for counts and states, and rows in one page of a list. */
#define LIKESYNC_PAGE_MAX 500

/* In place of a state, a count or a time that is not known. Beware that C takes it for true. */
#define LIKESYNC_UNKNOWN (-1)

#ifdef __cplusplus
extern "C" {
#endif

struct likesync;
struct redisContext;

/* Treat one that you do not know as LIKESYNC_FAILED. */
enum likesync_status {
    LIKESYNC_OK = 0,

    /* Nothing was written. */
    LIKESYNC_COLD = 1,        /* Not cached by the deadline. A page has the part that is known. */
    LIKESYNC_BACKLOG = 2,     /* Too many events are waiting for MySQL. */
    LIKESYNC_INVALID = 3,     /* An argument is wrong, or the cache is not configured. */
    LIKESYNC_OOM = 4,         /* Redis is full. Reads still work. */
    LIKESYNC_UNREACHABLE = 5, /* There is no connection to be had. */
    LIKESYNC_NO_MEMORY = 6,   /* This process has run out. */

    /* A write may or may not have been taken. */
    LIKESYNC_LOST = 7,   /* The call was sent, and the connection broke or timed out. */
    LIKESYNC_FAILED = 8, /* Any other error from Redis, or a reply of the wrong shape. */
};

/* The library is built with everything else hidden. */
#ifdef __GNUC__
#pragma GCC visibility push(default)
#endif

/* Clients. Each opener returns NULL only if memory has run out, and takes NULL for the default
 * stream. The first call connects, and so does the next one after a connection has broken. */

/* A host that starts with "/" is a Unix socket. `timeout_ms` limits connecting, and each read and
 * write; 0 is no limit. */
struct likesync *likesync_open(const char *host, int port, int timeout_ms, const char *stream);

/* Returns a blocking context that is ready for commands, with any Sentinel lookup, TLS, AUTH,
 * SELECT and redisSetTimeout done. On failure it returns NULL, or a context whose `err` is set.
 * The client frees either kind. It runs inside a call, and must not use the client. */
typedef struct redisContext *likesync_dial(void *data);

/* Also dials again if its server has become a replica. `data` must outlive the client. */
struct likesync *likesync_open_dial(likesync_dial *dial, void *data, const char *stream);

/* Borrows a blocking context, which must outlive the client. Between calls it is free for other
 * commands, provided that all their replies are read. Once it has broken, calls are
 * LIKESYNC_UNREACHABLE until its owner has reconnected it. */
struct likesync *likesync_open_context(struct redisContext *context, const char *stream);

/* Takes NULL too. */
void likesync_close(struct likesync *client);

/* For how long each call may go on asking again: 1000 ms at first, and 0 to ask only once. It does
 * not cut a round trip short, which is the job of the connection's timeout. */
void likesync_set_deadline(struct likesync *client, int64_t deadline_ms);

/* Why the last call failed, or "". It lasts until the next call, and never holds a ticket. */
const char *likesync_error(const struct likesync *client);

/* Likes and follows. A type is a name or a code. An empty viewer is not logged in. */

/* A write is not repeated to learn `count` or `changed`, so they can be LIKESYNC_UNKNOWN even with
 * LIKESYNC_OK. */
struct likesync_change {
    int64_t count;
    int state, changed;
};

struct likesync_state {
    int64_t count;
    int state; /* the viewer's */
};

struct likesync_page {
    int64_t total; /* in the whole list */
    size_t count;  /* of the members that were filled in */
};

struct likesync_member {
    int64_t at_ms; /* since the epoch */
    int state;     /* the viewer's, on this member */
    char id[LIKESYNC_ID_MAX + 1];
};

enum likesync_status likesync_like(struct likesync *client, const char *type, const char *id,
                                   const char *user, struct likesync_change *change);
enum likesync_status likesync_unlike(struct likesync *client, const char *type, const char *id,
                                     const char *user, struct likesync_change *change);
enum likesync_status likesync_toggle(struct likesync *client, const char *type, const char *id,
                                     const char *user, struct likesync_change *change);
enum likesync_status likesync_follow(struct likesync *client, const char *type, const char *id,
                                     const char *user, struct likesync_change *change);
enum likesync_status likesync_unfollow(struct likesync *client, const char *type, const char *id,
                                       const char *user, struct likesync_change *change);

/* These fill one of `states` for each id. */
enum likesync_status likesync_likes(struct likesync *client, const char *type, const char *viewer,
                                    const char *const *ids, size_t id_count,
                                    struct likesync_state *states);
enum likesync_status likesync_follows(struct likesync *client, const char *type, const char *viewer,
                                      const char *const *ids, size_t id_count,
                                      struct likesync_state *states);

enum likesync_status likesync_received(struct likesync *client, const char *user, int64_t *count);

/* These fill up to `limit` of `members`, newest first. A limit of 0 gives the total alone. */
enum likesync_status likesync_followers(struct likesync *client, const char *type,
                                        const char *viewer, const char *id, int64_t offset,
                                        int64_t limit, struct likesync_member *members,
                                        struct likesync_page *page);
enum likesync_status likesync_followees(struct likesync *client, const char *type,
                                        const char *viewer, const char *user, int64_t offset,
                                        int64_t limit, struct likesync_member *members,
                                        struct likesync_page *page);

/* For any relation's verb: as like, unlike, toggle, likes, followers and followees. */

enum likesync_status likesync_add(struct likesync *client, const char *verb, const char *type,
                                  const char *id, const char *user, struct likesync_change *change);
enum likesync_status likesync_remove(struct likesync *client, const char *verb, const char *type,
                                     const char *id, const char *user,
                                     struct likesync_change *change);
enum likesync_status likesync_flip(struct likesync *client, const char *verb, const char *type,
                                   const char *id, const char *user,
                                   struct likesync_change *change);
enum likesync_status likesync_states(struct likesync *client, const char *verb, const char *type,
                                     const char *viewer, const char *const *ids, size_t id_count,
                                     struct likesync_state *states);
enum likesync_status likesync_users(struct likesync *client, const char *verb, const char *type,
                                    const char *viewer, const char *id, int64_t offset,
                                    int64_t limit, struct likesync_member *members,
                                    struct likesync_page *page);
enum likesync_status likesync_targets(struct likesync *client, const char *verb, const char *type,
                                      const char *viewer, const char *user, int64_t offset,
                                      int64_t limit, struct likesync_member *members,
                                      struct likesync_page *page);

/* Cached rows. */

struct likesync_column {
    const char *name;
    const char *value; /* NULL for SQL's NULL. Else any bytes, and then a NUL that is not in: */
    size_t length;
};

struct likesync_row {
    int found; /* 1, 0 or LIKESYNC_UNKNOWN */
    size_t count;
    struct likesync_column *columns;
};

/* Fills one of `rows` for each id. Whatever the status, pass them to likesync_free_rows, before or
 * after the client is closed. */
enum likesync_status likesync_rows(struct likesync *client, const char *name,
                                   const char *const *ids, size_t id_count,
                                   struct likesync_row *rows);

/* Frees the columns. The array itself is the caller's. */
void likesync_free_rows(struct likesync_row *rows, size_t count);

/* Call it once the change to the row is committed. */
enum likesync_status likesync_invalidate(struct likesync *client, const char *name, const char *id);

/* Login tickets and captchas. A failure reads as "no": `valid` and `correct` are then 0. */

struct likesync_login {
    int64_t expires_ms; /* since the epoch */
    int valid;          /* 0 for a ticket that is unknown, expired or logged out */
    char user[LIKESYNC_ID_MAX + 1];
};

/* The caller makes the ticket, from a secure source of randomness. */
enum likesync_status likesync_ticket_issue(struct likesync *client, const char *ticket,
                                           const char *user, int64_t lifetime_ms,
                                           int64_t *expires_ms);
enum likesync_status likesync_ticket_lookup(struct likesync *client, const char *ticket,
                                            struct likesync_login *login);
enum likesync_status likesync_ticket_logout(struct likesync *client, const char *ticket);

enum likesync_status likesync_captcha_store(struct likesync *client, const char *owner,
                                            const char *text);

/* Uses the captcha up, right or wrong. */
enum likesync_status likesync_captcha_check(struct likesync *client, const char *owner,
                                            const char *answer, int *correct);

#ifdef __GNUC__
#pragma GCC visibility pop
#endif

#ifdef __cplusplus
}
#endif

#endif
