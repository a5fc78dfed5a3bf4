/* Reads Redis's replies strictly.
 *
 * Each reader below expects one type. If the reply has another, or lacks the element, the reader
 * records that and returns an empty value. So read the whole reply, and then call reply_check
 * before you act on it. An array may be longer than expected, since a later release's functions
 * may add elements. */
#ifndef REDIS_REPLY_H
#define REDIS_REPLY_H

#include "model/id.h"

/* What a reply shares with its elements. */
struct reply_source {
    const char *address, *command; /* for the error message */
    const char *expected;          /* what the first failed reader wanted, or NULL */
};

/* A reply, or one element of it. It borrows hiredis's storage. */
struct reply {
    const struct redisReply *node;
    struct reply_source *source;
};

/* Fails with ERROR_SERVER if a reader found the wrong shape anywhere in the reply. */
MUST_CHECK bool reply_check(struct reply reply, struct error *error);

bool reply_is_nil(struct reply reply);
bool reply_is_integer(struct reply reply);

size_t reply_count(struct reply array);
struct reply reply_at(struct reply array, size_t index);

/* These two take an array of alternating names and values. */
bool reply_has_field(struct reply array, const char *name);
struct reply reply_field(struct reply array, const char *name);

const char *reply_string(struct reply reply);
struct span reply_span(struct reply reply);

/* Takes an integer, or a string that is a decimal integer. */
int64_t reply_number(struct reply reply);

/* Takes 1 or 0. */
bool reply_bool(struct reply reply);
struct entry_id reply_entry(struct reply reply);

/* Takes the whole reply to SCAN or a similar call, which starts with the next cursor. */
uint64_t reply_cursor(struct reply reply);

/* These also take nil, as for a hash field that is not set: it reads as "", 0 or 0-0. */
const char *reply_optional_string(struct reply reply);
int64_t reply_optional_number(struct reply reply);
struct entry_id reply_optional_entry(struct reply reply);

/* The value on the line "name:value" of the reply to INFO. It is empty if there is no such line. */
struct span reply_info(struct reply info, const char *name);

/* The same for a number, which is 0 if there is no such line. */
int64_t reply_info_number(struct reply info, const char *name);

#endif
