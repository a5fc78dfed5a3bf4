/* Lets `replay` restore the columns of a row that likesync has no use for, such as an
 * auto-increment id or the `source` of a like.
 *
 * While the dump is read, each row's values go to a temporary file as SQL, and its event only notes
 * where. They are read back for the rows that turn out to be missing. A value that MySQL refuses
 * costs only that value: the column then gets what it would get in a new row. */
#ifndef RECOVERY_OTHER_COLUMNS_H
#define RECOVERY_OTHER_COLUMNS_H

#include "model/batch.h"
#include "mysql/connection.h"
#include "recovery/dump/dump.h"
#include "tables/bind.h"

struct other_column {
    const struct column_info *info;
    /* SQL for a row that has no value from the dump; NULL if flush/rows.c has one. */
    const char *fallback;
    uint64_t highest_id; /* in the dump, if the column is auto-increment */

    /* The added rows that did not get the dump's value. */
    int64_t lost, lost_uncommitted;
    struct text example;
};

struct other_table {
    /* A copy for sql_insert_pairs. Its `extras` begin with one for each of `columns`. */
    struct relation relation;
    struct list columns; /* struct other_column */
};

/* Starts zeroed. */
struct other_columns {
    struct list tables; /* struct other_table: one for each relation */
    FILE *file;
    uint64_t file_size;
    struct arena arena;
};

/* ---- other_columns.c */

/* Stands in the file for a value that the dump has, but that cannot be read. */
#define UNREADABLE "?"

void other_columns_free(struct other_columns *others);

/* Call for each relation, in order. Sets `table->others`. */
void other_columns_choose(struct other_columns *others, const struct model *model,
                          const struct relation *relation, struct dump_table *table);

/* Saves the values of the event's row, and sets its `saved_at`. */
MUST_CHECK bool other_columns_save(struct other_columns *others, const struct dump_row *row,
                                   struct event *event, struct error *error);

/* Gives `add` the values of its pair's dumped `row`, if the times show that it made that row. A
 * dump without the checkpoint is replayed with the events from before it, too. */
void other_columns_inherit(struct event *add, const struct event *row);

/* Sets the event's `values` to what was saved, in `arena`. Adds their length to `bytes`. */
MUST_CHECK bool other_columns_load(struct other_columns *others, struct event *event,
                                   struct arena *arena, size_t *bytes, struct error *error);

/* ---- other_columns_insert.c */

/* Does what db_write_rows does, but with the dump's values in the new rows. */
MUST_CHECK bool db_restore_rows(struct db *db, struct other_columns *others, struct batch *batch,
                                struct relation_batch *relation_batch, struct error *error);

/* Call after the commit that follows db_restore_rows for every relation. */
void other_columns_count_losses(struct other_columns *others);

/* Logs a warning for each column that some added rows did not get back. */
void other_columns_log_losses(const struct other_columns *others);

#endif
