/* Reads the rows of chosen tables from a SQL dump, in one pass and in bounded memory. A dump is
 * read, never executed: what only a server could work out is refused.
 *
 *   input -> lexer -> syntax, literal -> one handler for each statement -> shape -> take
 *
 * A dump that was cut short shows it only at its end, so act on no row until dump_read has returned
 * true. */
#ifndef DUMP_READER_H
#define DUMP_READER_H

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"

enum {
    DUMP_VALUE_MAX = 4096, /* bytes in a wanted value; other values have no limit */
    DUMP_NAME_MAX = 256,   /* bytes */
    DUMP_COLUMNS_MAX = 4096,
    DUMP_NESTING_MAX = 64, /* parentheses */
};

struct dump_column {
    const char *name;
    /* The live table's default, or NULL for SQL NULL. It is used when an INSERT leaves the column
     * out and the dump has no CREATE TABLE with a literal default for it. */
    const char *fallback;
};

/* Several may have the same name. Each of them then gets every row. */
struct dump_table {
    const char *name;
    struct list wanted; /* struct dump_column: the values to hand over, in this order */
    struct list live;   /* const char *: the live table's columns, for a dump that names none */
    bool seen;          /* set by the reader: the dump has a CREATE TABLE or an INSERT for it */
};

/* Valid until `take` returns. */
struct dump_row {
    const struct dump_table *table;
    /* One for each wanted column, NUL-terminated; bytes == NULL is SQL NULL. Strings and hex
     * literals become their bytes; bit literals, TRUE and FALSE become decimal digits. */
    const struct span *values;
    bool has_zone;    /* the dump has set its time zone to a fixed offset */
    int zone_minutes; /* east of UTC */
    uint64_t line;
};

struct dump_request {
    const char *path;     /* "-" is standard input */
    const char *database; /* which to take from a dump of several; NULL if not told */
    struct list tables;   /* struct dump_table */
    /* A failure ends the reading, and its error is passed on as it is. */
    bool (*take)(void *context, const struct dump_row *row, struct error *error);
    void *context;
    struct text *names; /* unless NULL, gets a short, printable list of the dump's tables */
};

/* Its own failures are ERROR_INPUT, as "PATH:LINE: cause: remedy". */
MUST_CHECK bool dump_read(const struct dump_request *request, struct error *error);

#endif
