/* The statements that read a relation's tables. Each list is sorted and not empty. No I/O. */
#ifndef MYSQL_STATEMENTS_H
#define MYSQL_STATEMENTS_H

#include "model/facts.h"
#include "model/relation.h"

/* pairs -> target, user, epoch ms, whether it holds */
void sql_select_pairs(struct text *sql, const struct relation *relation, const struct list *pairs);

/* tallies -> id, counter, author. Either may be NULL. */
void sql_select_targets(struct text *sql, const struct relation *relation,
                        const struct list *tallies);
void sql_lock_targets(struct text *sql, const struct relation *relation,
                      const struct list *tallies);

/* tallies -> target, number of users; and user, number of targets */
void sql_count_users(struct text *sql, const struct relation *relation, const struct list *tallies);
void sql_count_targets(struct text *sql, const struct relation *relation,
                       const struct list *tallies);

/* tallies -> author, sum of the counts of their targets */
void sql_sum_received(struct text *sql, const struct relation *relation,
                      const struct list *authors);

/* The two below give a page that follows the row `after`, unless that is NULL. A row's third column
 * is its `after->id`, and its second its `after->user`. */

/* -> member, epoch ms. A member with duplicate rows may come more than once. */
void sql_select_members(struct text *sql, const struct view *view, const char *subject,
                        const struct pair *after, int64_t limit);

/* -> subject, and for a flag its user: all the keys that a view can have. `relation` is the view's
 * own, or for likes received any with authors. */
void sql_select_subjects(struct text *sql, const struct view *view, const struct relation *relation,
                         const struct pair *after, int64_t limit);

#endif
