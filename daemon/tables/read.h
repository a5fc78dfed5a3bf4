/* The statements that read a relation's tables. Each list is sorted and not empty. No I/O.
 *
 * Reads facts from the application's tables. Lists are sorted, with no item twice. */
#ifndef TABLES_READ_H
#define TABLES_READ_H

#include "model/batch.h"
#include "mysql/chunks.h"

/* The two below give a page that follows the row `after`, unless that is NULL. A row's third column
 * is its `after->id`, and its second its `after->user`. */

/* Sets `holds`, `rows` and `since_ms`. */
MUST_CHECK bool db_read_pairs(struct db *db, const struct relation *relation,
                              const struct list *pairs, struct error *error);

/* Sets `exists`, `author` (stored in `arena`), and `count` if the relation has a counter. */
MUST_CHECK bool db_read_targets(struct db *db, const struct relation *relation,
                                const struct list *totals, struct arena *arena,
                                struct error *error);

/* The same, and locks their rows. */
MUST_CHECK bool db_lock_targets(struct db *db, const struct relation *relation,
                                const struct list *totals, struct arena *arena,
                                struct error *error);

/* Sets `count` to the size that a set of this kind has, whether the relation has the view or not.
 */
MUST_CHECK bool db_count_members(struct db *db, const struct relation *relation,
                                 enum view_role role, const struct list *totals,
                                 struct error *error);

/* As db_read_targets, but with no counter it counts rows for the count view. */
MUST_CHECK bool db_read_counts(struct db *db, const struct relation *relation,
                               const struct list *totals, struct arena *arena, struct error *error);

/* How far a walk through a table has got. Starts zeroed. */
struct page_cursor {
    bool begun, ended;
    struct text first, second; /* the last row's values */
};

/* Takes the values as MySQL gave them, since they may be no ids of ours. */
void page_cursor_move(struct page_cursor *page_cursor, const char *first, const char *second);
void page_cursor_copy(struct page_cursor *to, const struct page_cursor *from);
void page_cursor_free(struct page_cursor *page_cursor);

/* The context is the rule for the ids. */
MUST_CHECK bool db_add_counts(struct db *db, const struct chunks *chunks, const struct list *chunk,
                              struct error *error);

/* Leaves in each change's pair, and in each target's tally, what MySQL holds before the batch. */
MUST_CHECK bool db_look_at_rows(struct db *db, struct batch *batch, struct relation_batch *part,
                                struct error *error);

MUST_CHECK bool db_look_at_targets(struct db *db, struct batch *batch, struct relation_batch *part,
                                   struct error *error);

#endif
