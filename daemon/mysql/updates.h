/* The statements that write a relation's tables. Each list is sorted and not empty. No I/O. */
#ifndef MYSQL_UPDATES_H
#define MYSQL_UPDATES_H

#include "model/batch.h"

/* Deletes their rows, or switches them off if the table has a status. */
void sql_clear_pairs(struct text *sql, const struct relation *relation, const struct list *pairs);

void sql_insert_pairs(struct text *sql, const struct relation *relation,
                      const struct list *changes);

/* Switches rows on again. Given one change alone, it takes only one of its duplicates. */
void sql_revive_pairs(struct text *sql, const struct relation *relation,
                      const struct list *changes);

/* The targets all have the same delta. */
void sql_move_counters(struct text *sql, const struct relation *relation,
                       const struct list *targets);

#endif
