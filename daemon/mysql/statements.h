/* The statements on a relation's tables. Each takes a sorted list that is not empty. No I/O. */
#ifndef MYSQL_STATEMENTS_H
#define MYSQL_STATEMENTS_H

#include "model/batch.h"

/* pairs -> target, user, epoch ms */
void sql_select_pairs(struct text *sql, const struct relation *relation, const struct list *pairs);

/* tallies -> id, counter, author. Either may be NULL. */
void sql_select_targets(struct text *sql, const struct relation *relation,
                        const struct list *tallies);

/* tallies -> id, number of users. For a relation with no counter. */
void sql_count_pairs(struct text *sql, const struct relation *relation, const struct list *tallies);

/* tallies -> author, sum of the counts of their targets */
void sql_sum_received(struct text *sql, const struct relation *relation,
                      const struct list *authors);

/* -> member, epoch ms. A page of a set, after the member `after` unless that is NULL. */
void sql_select_members(struct text *sql, const struct view *view, const char *subject,
                        const char *after, int64_t limit);

/* -> subject, and for a flag its user. A page of all the keys that a view can have, after the row
 * `after` unless that is NULL. `relation` is the view's own, or for likes received any with
 * authors. */
void sql_select_subjects(struct text *sql, const struct view *view, const struct relation *relation,
                         const struct pair *after, int64_t limit);

void sql_delete_pairs(struct text *sql, const struct relation *relation,
                      const struct list *changes);
void sql_insert_pairs(struct text *sql, const struct relation *relation,
                      const struct list *changes);

/* The targets all have the same delta. */
void sql_move_counters(struct text *sql, const struct relation *relation,
                       const struct list *targets);

#endif
