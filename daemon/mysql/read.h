/* Reads facts from the application's tables. Lists are sorted, with no item twice. */
#ifndef MYSQL_READ_H
#define MYSQL_READ_H

#include "model/facts.h"
#include "model/item.h"
#include "mysql/connection.h"

/* Sets `holds`, `rows` and `since_ms`. */
MUST_CHECK bool db_read_pairs(struct db *db, const struct relation *relation,
                              const struct list *pairs, struct error *error);

/* Sets `exists`, `author` (stored in `arena`), and `count` if the relation has a counter. */
MUST_CHECK bool db_read_targets(struct db *db, const struct relation *relation,
                                const struct list *tallies, struct arena *arena,
                                struct error *error);

/* The same, and locks their rows. */
MUST_CHECK bool db_lock_targets(struct db *db, const struct relation *relation,
                                const struct list *tallies, struct arena *arena,
                                struct error *error);

/* Sets `count` to the size that a set of this kind has, whether the relation has the view or not.
 */
MUST_CHECK bool db_count_members(struct db *db, const struct relation *relation,
                                 enum view_kind kind, const struct list *tallies,
                                 struct error *error);

/* As db_read_targets, but with no counter it counts rows for the count view. */
MUST_CHECK bool db_read_counts(struct db *db, const struct relation *relation,
                               const struct list *tallies, struct arena *arena,
                               struct error *error);

/* Sets `count` to the likes that each author has received. */
MUST_CHECK bool db_read_received(struct db *db, const struct list *authors, struct error *error);

/* How far a walk through a table has got. Starts zeroed. */
struct bookmark {
    bool begun, ended;
    struct text first, second; /* the last row's values */
};

/* Takes the values as MySQL gave them, since they may be no ids of ours. */
void bookmark_move(struct bookmark *bookmark, const char *first, const char *second);
void bookmark_copy(struct bookmark *to, const struct bookmark *from);
void bookmark_free(struct bookmark *bookmark);

/* Adds the next page of a set's members (struct member). Here and below, the list too is stored in
 * `arena`. */
MUST_CHECK bool db_read_members(struct db *db, const struct item *item, struct bookmark *bookmark,
                                struct arena *arena, struct list *members, struct error *error);

/* Adds the next page of the keys (struct item) that the view has in this relation's tables. */
MUST_CHECK bool db_read_subjects(struct db *db, const struct view *view,
                                 const struct relation *relation, struct bookmark *bookmark,
                                 struct arena *arena, struct list *items, struct error *error);

#endif
