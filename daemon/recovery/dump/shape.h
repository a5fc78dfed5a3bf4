/* What the reader knows of a wanted table: where the wanted values stand in a row, and what takes
 * the place of one that is left out. */
#ifndef DUMP_SHAPE_H
#define DUMP_SHAPE_H

#include "recovery/dump/literal.h"

/* A wanted column. */
struct cell {
    const char *name;
    struct literal value;  /* in the current row */
    struct literal preset; /* its DEFAULT in the dump's CREATE TABLE */
    bool is_defined;       /* That CREATE TABLE has it. */
};

/* One of the request's tables. */
struct taker {
    struct dump_table *table;
    struct list cells; /* one for each of its wanted columns */
    struct span *values;
};

/* An order is a list with one item for each value of a row: its cell, or NULL if it is unwanted. */
struct shape {
    const char *name;
    struct list takers, cells;
    struct list order; /* for an INSERT that names no columns */
    bool is_defined;   /* by a CREATE TABLE; until then, the order is the live table's */
    bool is_altered;   /* An ALTER TABLE has changed its columns since. */
    bool has_rows;
    struct arena arena;
};

struct shape *shape_new(struct dump_table *table);
void shape_free(struct shape *shape);

/* For a further table of the same name. */
void shape_add_taker(struct shape *shape, struct dump_table *table);

/* Forgets all that the dump has said of its columns. */
void shape_undefine(struct shape *shape);

/* Returns NULL if the column is not wanted. */
struct cell *shape_find_cell(const struct shape *shape, const char *column);

/* Hands the cells' values to the request's `take`, and empties the cells. `row` has the line and
 * the time zone. */
MUST_CHECK bool shape_hand_over(struct shape *shape, const struct dump_request *request,
                                struct dump_row row, struct error *error);

#endif
