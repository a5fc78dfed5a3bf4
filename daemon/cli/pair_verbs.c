/* The verbs for likes, follows and other relations. */
#include "base/clock.h"
#include "cli/verb.h"
#include "stream/state.h"

#include <stdlib.h>
#include <string.h>

static bool is(const struct verb *verb, const char *name)
{
    return strcmp(verb->name, name) == 0;
}

/* A write cannot be repeated to learn whether it changed anything, so its pair is loaded first.
 * That only serves the answer: the write goes ahead even if it fails. */
static void load_pair(struct verb *verb)
{
    int64_t deadline_ms = clock_steady_ms() + verb->timeout_ms;
    struct stream_status status;
    struct error unused;
    if (!redis_read_status(verb->caller.redis, &status, &unused) ||
        strcmp(status.state, "running") != 0)
        return;
    /* The words are [VERB] TYPE ID USER. A command such as `unfollow` names its verb. */
    const char *own = strstr(verb->name, "follow") ? "follow" : "like";
    const char *const *pair = verb->words + verb->word_count - 3;
    struct likesync_state state;
    likesync_states(verb->caller.client, verb->word_count > 3 ? verb->words[0] : own, pair[0],
                    pair[2], &pair[1], 1, &state);
    likesync_set_deadline(verb->caller.client, deadline_ms - clock_steady_ms());
}

static enum likesync_status write_pair(struct verb *verb, struct likesync_change *change)
{
    struct likesync *client = verb->caller.client;
    const char *const *word = verb->words;
    if (is(verb, "like"))
        return likesync_like(client, word[0], word[1], word[2], change);
    if (is(verb, "unlike"))
        return likesync_unlike(client, word[0], word[1], word[2], change);
    if (is(verb, "toggle"))
        return likesync_toggle(client, word[0], word[1], word[2], change);
    if (is(verb, "follow"))
        return likesync_follow(client, word[0], word[1], word[2], change);
    if (is(verb, "unfollow"))
        return likesync_unfollow(client, word[0], word[1], word[2], change);
    if (is(verb, "add"))
        return likesync_add(client, word[0], word[1], word[2], word[3], change);
    if (is(verb, "remove"))
        return likesync_remove(client, word[0], word[1], word[2], word[3], change);
    return likesync_flip(client, word[0], word[1], word[2], word[3], change);
}

static enum likesync_status call_write(struct verb *verb)
{
    load_pair(verb);
    struct likesync_change change;
    enum likesync_status status = write_pair(verb, &change);
    verb->reply =
        json_pack("[ioo]", change.state, verb_number(change.count), verb_number(change.changed));
    return status;
}

static void print_write(const struct verb *verb)
{
    verb_print_row(verb->reply, (const char *[]){"state", "count", "changed", NULL});
}

bool command_write(const struct invocation *invocation, struct error *error)
{
    return verb_run(invocation, call_write, print_write, NULL, error);
}

static enum likesync_status call_states(struct verb *verb)
{
    struct likesync *client = verb->caller.client;
    const char *const *word = verb->words;
    size_t count = verb->word_count - (is(verb, "states") ? 3 : 2);
    struct likesync_state *states = memory_new(count * sizeof *states);
    enum likesync_status status =
        is(verb, "states")
            ? likesync_states(client, word[0], word[1], word[2], word + 3, count, states)
            : (is(verb, "likes") ? likesync_likes : likesync_follows)(client, word[0], word[1],
                                                                      word + 2, count, states);
    verb->reply = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(verb->reply,
                              json_pack("[io]", states[i].state, verb_number(states[i].count)));
    free(states);
    return status;
}

static void print_states(const struct verb *verb)
{
    size_t count = json_array_size(verb->reply);
    for (size_t i = 0; i < count; i++) {
        printf("id=%s ", verb->words[verb->word_count - count + i]);
        verb_print_row(json_array_get(verb->reply, i), (const char *[]){"state", "count", NULL});
    }
}

bool command_states(const struct invocation *invocation, struct error *error)
{
    return verb_run(invocation, call_states, print_states, NULL, error);
}

static enum likesync_status call_received(struct verb *verb)
{
    int64_t count = 0;
    enum likesync_status status = likesync_received(verb->caller.client, verb->words[0], &count);
    verb->reply = verb_number(count);
    return status;
}

bool command_received(const struct invocation *invocation, struct error *error)
{
    return verb_run(invocation, call_received, verb_print_number, NULL, error);
}

static enum likesync_status read_page(struct verb *verb, struct likesync_member *members,
                                      struct likesync_page *page)
{
    struct likesync *client = verb->caller.client;
    const char *const *word = verb->words;
    int64_t offset = verb_parse_number(word[verb->word_count - 2]);
    int64_t limit = verb_parse_number(word[verb->word_count - 1]);
    if (limit > LIKESYNC_PAGE_MAX) /* more than `members` holds */
        limit = -1;
    if (is(verb, "followers"))
        return likesync_followers(client, word[0], word[1], word[2], offset, limit, members, page);
    if (is(verb, "followees"))
        return likesync_followees(client, word[0], word[1], word[2], offset, limit, members, page);
    return (is(verb, "users") ? likesync_users : likesync_targets)(
        client, word[0], word[1], word[2], word[3], offset, limit, members, page);
}

static enum likesync_status call_list(struct verb *verb)
{
    struct likesync_member members[LIKESYNC_PAGE_MAX];
    struct likesync_page page;
    enum likesync_status status = read_page(verb, members, &page);
    json_t *rows = json_array();
    for (size_t i = 0; i < page.count; i++)
        json_array_append_new(rows, json_pack("[o?oi]", json_string(members[i].id),
                                              verb_number(members[i].at_ms), members[i].state));
    verb->reply = json_pack("[oo]", verb_number(page.total), rows);
    return status;
}

static void print_list(const struct verb *verb)
{
    verb_print_row(verb->reply, (const char *[]){"total", NULL});
    const json_t *rows = json_array_get(verb->reply, 1);
    for (size_t i = 0; i < json_array_size(rows); i++)
        verb_print_row(json_array_get(rows, i), (const char *[]){"id", "at", "state", NULL});
}

bool command_list(const struct invocation *invocation, struct error *error)
{
    return verb_run(invocation, call_list, print_list, NULL, error);
}
