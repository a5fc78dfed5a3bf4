/* The calls that read a page of a list. */
#include "decode.h"

#include <inttypes.h>
#include <stdio.h>

struct listing {
    int64_t limit;
    struct likesync_member *members;
    struct likesync_page *page;
};

static enum likesync_status decode_page(const struct call *call, const redisReply *reply)
{
    const struct listing *listing = call->result;
    if (!is_array(reply, 2) || !decode_number(reply->element[0], &listing->page->total))
        return LIKESYNC_FAILED;
    const redisReply *rows = reply->element[1];
    if (!is_array(rows, 0) || (int64_t)rows->elements > listing->limit)
        return LIKESYNC_FAILED;
    for (size_t i = 0; i < rows->elements; i++) {
        const redisReply *row = rows->element[i];
        struct likesync_member *member = &listing->members[i];
        if (!is_array(row, 3) || !decode_id(row->element[0], member->id) ||
            !decode_number(row->element[1], &member->at_ms) ||
            !decode_truth(row->element[2], &member->state))
            return LIKESYNC_FAILED;
    }
    listing->page->count = rows->elements;
    return LIKESYNC_OK;
}

static enum likesync_status read_page(struct likesync *client, const char *function,
                                      const char *verb, const char *type, const char *viewer,
                                      const char *subject, int64_t offset, struct listing listing)
{
    *listing.page = (struct likesync_page){LIKESYNC_UNKNOWN, 0};
    char offset_text[24];
    char limit_text[24];
    snprintf(offset_text, sizeof offset_text, "%" PRId64, offset);
    snprintf(limit_text, sizeof limit_text, "%" PRId64, listing.limit);
    struct call call = {
        .function = function,
        .effect = READS,
        .verb = verb,
        .words = {type, viewer, subject, offset_text, limit_text},
        .word_count = 5,
        .decode = decode_page,
        .result = &listing,
    };
    return likesync_run(client, &call);
}

enum likesync_status likesync_followers(struct likesync *client, const char *type,
                                        const char *viewer, const char *id, int64_t offset,
                                        int64_t limit, struct likesync_member *members,
                                        struct likesync_page *page)
{
    return read_page(client, "likesync_followers", NULL, type, viewer, id, offset,
                     (struct listing){limit, members, page});
}

enum likesync_status likesync_followees(struct likesync *client, const char *type,
                                        const char *viewer, const char *user, int64_t offset,
                                        int64_t limit, struct likesync_member *members,
                                        struct likesync_page *page)
{
    return read_page(client, "likesync_followees", NULL, type, viewer, user, offset,
                     (struct listing){limit, members, page});
}

enum likesync_status likesync_users(struct likesync *client, const char *verb, const char *type,
                                    const char *viewer, const char *id, int64_t offset,
                                    int64_t limit, struct likesync_member *members,
                                    struct likesync_page *page)
{
    return read_page(client, "likesync_users", verb, type, viewer, id, offset,
                     (struct listing){limit, members, page});
}

enum likesync_status likesync_targets(struct likesync *client, const char *verb, const char *type,
                                      const char *viewer, const char *user, int64_t offset,
                                      int64_t limit, struct likesync_member *members,
                                      struct likesync_page *page)
{
    return read_page(client, "likesync_targets", verb, type, viewer, user, offset,
                     (struct listing){limit, members, page});
}
