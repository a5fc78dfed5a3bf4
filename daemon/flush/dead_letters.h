/* The events that could not be stored, in likesync_dead_letter. */
#ifndef FLUSH_DEAD_LETTERS_H
#define FLUSH_DEAD_LETTERS_H

#include "flush/replay_filter.h"
#include "model/checkpoint.h"
#include "mysql/connection.h"

/* A step of a commit. Sorts the letters into stream order. Those past the limit are only counted,
 * unless they come from a retry, which closes the letter that they were. */
MUST_CHECK bool db_write_dead_letters(struct db *db, const struct checkpoint *checkpoint,
                                      struct batch *batch, struct error *error);

struct dead_count {
    int64_t listed, unlisted;
};

MUST_CHECK bool db_count_dead_letters(struct db *db, struct dead_count *count, struct error *error);

/* Fails with ERROR_NO and the reason, if that entry of the present epoch is one. */
MUST_CHECK bool db_require_no_dead_letter(struct db *db, struct entry_id entry,
                                          struct error *error);

struct stored_letter {
    int64_t id;
    const char *epoch, *entry, *event, *reason;
    const char *created_at; /* UTC */
};

/* Shows each letter, oldest first. It lasts only for that call. */
MUST_CHECK bool db_list_dead_letters(struct db *db,
                                     void (*show)(const struct stored_letter *, void *context),
                                     void *context, struct error *error);

/* Tells the sieve the entry of each, and of those that are closed. */
MUST_CHECK bool db_read_dead_entries(struct db *db, struct replay_filter *filter,
                                     struct error *error);

/* A step of a forget: removes the earlier letters that name its id, stored or in the batch. */
MUST_CHECK bool db_forget_dead_letters(struct db *db, struct batch *batch,
                                       const struct admin_command *forget, struct error *error);

/* Takes letters off the list. Each id is an int64_t. */
MUST_CHECK bool db_close_dead_letters(struct db *db, const struct list *ids, struct error *error);

/* Removes what is left of the closed letters from before the stream's first entry. */
MUST_CHECK bool db_purge_closed_letters(struct db *db, struct entry_id first, struct error *error);

MUST_CHECK bool db_drop_unlisted_letters(struct db *db, int64_t count, struct error *error);

#endif
