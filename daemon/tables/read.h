/* Reads pairs, targets and counts from the application's tables. The caller passes a sorted list,
 * with no duplicates, of pairs or totals whose ids are set. The read sets their other fields. */
#ifndef TABLES_READ_H
#define TABLES_READ_H

#include "model/batch.h"
#include "mysql/chunks.h"

/* From 1,000 values on, MariaDB turns an IN list into a subquery, which is slower. */
enum { IDS_PER_SELECT = 900 };

/* The position of a walk through a table, a page at a time. Starts zeroed. */
struct page_cursor {
    bool begun, ended;
    struct text first,
        second; /* the last row's values in the columns that the pages are sorted by */
};

/* The statements of the next three reads. They are public so that `check` can test them. */
void sql_select_pairs(struct text *sql, const struct relation *relation, const struct list *pairs);
void sql_select_targets(struct text *sql, const struct relation *relation,
                        const struct list *totals);
void sql_lock_targets(struct text *sql, const struct relation *relation, const struct list *totals);

/* These select each id, and the number of active pairs that it has made, or that its targets have.
 */
void sql_count_by_user(struct text *sql, const struct relation *relation,
                       const struct list *totals);
void sql_count_by_author(struct text *sql, const struct relation *relation,
                         const struct list *totals);

/* Sets `active`, `rows`, `since_ms` and `row_id`. */
MUST_CHECK bool db_read_pairs(struct db *db, const struct relation *relation,
                              const struct list *pairs, struct error *error);

/* Sets `same` to whether the pair's row has the time `at_ms`. A DATETIME in a zone with summer time
 * has one value for two moments of the hour that repeats, and `since_ms` is only one of them. */
MUST_CHECK bool db_pair_has_time(struct db *db, const struct relation *relation,
                                 const struct pair *pair, int64_t at_ms, bool *same,
                                 struct error *error);

/* Sets `exists`, `has_row`, `deleted`, `author` (stored in `arena`), and `count` if there is a
 * counter. */
MUST_CHECK bool db_read_targets(struct db *db, const struct relation *relation,
                                const struct list *totals, struct arena *arena,
                                struct error *error);

/* The same, and locks the targets' rows. */
MUST_CHECK bool db_lock_targets(struct db *db, const struct relation *relation,
                                const struct list *totals, struct arena *arena,
                                struct error *error);

/* Sets `count` to each user's number of targets for VIEW_BY_USER, and otherwise to each target's
 * number of users. The view need not be configured. */
MUST_CHECK bool db_count_members(struct db *db, const struct relation *relation,
                                 enum view_role role, const struct list *totals,
                                 struct error *error);

/* Like db_read_targets, but counts the rows if the relation has a count view and no counter. */
MUST_CHECK bool db_read_counts(struct db *db, const struct relation *relation,
                               const struct list *totals, struct arena *arena, struct error *error);

/* A `done` callback for statements that select an id and a count. It adds each count to the total
 * with that id. The context of the chunks must be the id_rule. */
MUST_CHECK bool db_add_counts(struct db *db, const struct chunks *chunks, const struct list *chunk,
                              struct error *error);

/* Reads each target's total as it is before the batch, unless it `is_known`. Adds for a target that
 * does not exist, or is deleted, become dead letters. */
MUST_CHECK bool db_look_at_targets(struct db *db, struct batch *batch,
                                   struct relation_batch *relation_batch, struct error *error);

/* The same, and also reads each change's pair. */
MUST_CHECK bool db_look_at_rows(struct db *db, struct batch *batch,
                                struct relation_batch *relation_batch, struct error *error);

/* Moves the cursor to a row. Pass the values as MySQL returned them: they may not be valid ids. */
void page_cursor_move(struct page_cursor *cursor, const char *first, const char *second);

void page_cursor_copy(struct page_cursor *to, const struct page_cursor *from);
void page_cursor_free(struct page_cursor *cursor);

#endif
