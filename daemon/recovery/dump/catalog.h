/* The databases and tables that a dump names, and which of them are wanted.
 *
 * Tables that come before any database is named belong to whichever database was asked for, as they
 * would if the dump were loaded into it. */
#ifndef DUMP_CATALOG_H
#define DUMP_CATALOG_H

#include "recovery/dump/shape.h"
#include "recovery/dump/syntax.h"

enum { ROSTER_MAX = 40 };

/* The first few distinct names, for a message. */
struct roster {
    struct name names[ROSTER_MAX];
    size_t count;
    bool has_more;
};

struct catalog {
    const struct dump_request *request;
    struct list shapes;

    struct name current; /* the database of a bare table name; empty if none is named */
    bool saw_use;
    bool saw_requested; /* the request's database */

    struct roster databases, tables;
    struct roster holders;  /* Databases with a wanted table. Rows come from the first. */
    uint64_t conflict_line; /* where the second holder shows */
};

void catalog_open(struct catalog *catalog, const struct dump_request *request);
void catalog_close(struct catalog *catalog);

void catalog_use(struct catalog *catalog, const struct name *database);

/* A dump of one database names it only in a comment of its header. */
void catalog_read_comment(struct catalog *catalog, struct span comment);

/* Whether wanted tables are taken from this database. Empty stands for the current one. */
bool catalog_takes_from(const struct catalog *catalog, const struct name *database);

/* Returns NULL if the table is not wanted. */
struct shape *catalog_find(const struct catalog *catalog, const struct table_name *name);

/* The same, for a CREATE TABLE or an INSERT: notes that the dump has this table. */
struct shape *catalog_enter(struct catalog *catalog, const struct table_name *name, uint64_t line);

/* At the dump's end: fails unless the rows came from one database, and the right one. */
MUST_CHECK bool catalog_check(const struct catalog *catalog, struct input *input);

void catalog_list_tables(const struct catalog *catalog, struct text *text);

#endif
