#include "recovery/dump/catalog.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { LISTED_BYTES_MAX = 400 };

static void roster_add(struct roster *roster, const struct name *name)
{
    for (size_t i = roster->count; i > 0; i--)
        if (strcmp(roster->names[i - 1].text, name->text) == 0)
            return;
    if (roster->count < ROSTER_MAX)
        roster->names[roster->count++] = *name;
    else
        roster->has_more = true;
}

static void roster_list(const struct roster *roster, struct text *text)
{
    size_t start = text->length;
    size_t i = 0;
    for (; i < roster->count && text->length - start < LISTED_BYTES_MAX; i++) {
        const char *name = roster->names[i].text;
        text_format(text, "%s%s", i > 0 ? ", " : "",
                    *name ? shown_of(span_of(name)).text : "one with no name");
    }
    text_add(text, i < roster->count || roster->has_more ? ", ..." : "");
}

static struct shape *find_shape(const struct catalog *catalog, const char *table)
{
    for (size_t i = 0; i < catalog->shapes.count; i++) {
        struct shape *shape = catalog->shapes.items[i];
        if (strcasecmp(shape->name, table) == 0)
            return shape;
    }
    return NULL;
}

void catalog_open(struct catalog *catalog, const struct dump_request *request)
{
    catalog->request = request;
    for (size_t i = 0; i < request->tables.count; i++) {
        struct dump_table *table = request->tables.items[i];
        struct shape *shape = find_shape(catalog, table->name);
        table->seen = false;
        if (shape)
            shape_add_taker(shape, table);
        else
            list_append(&catalog->shapes, shape_new(table));
    }
}

void catalog_close(struct catalog *catalog)
{
    for (size_t i = 0; i < catalog->shapes.count; i++)
        shape_free(catalog->shapes.items[i]);
    list_release(&catalog->shapes);
}

static void note_database(struct catalog *catalog, const struct name *database)
{
    const char *requested = catalog->request->database;
    if (!database->text[0])
        return;
    roster_add(&catalog->databases, database);
    catalog->saw_requested |= requested && strcmp(requested, database->text) == 0;
}

void catalog_use(struct catalog *catalog, const struct name *database)
{
    catalog->current = *database;
    catalog->saw_use = true;
    note_database(catalog, database);
}

void catalog_read_comment(struct catalog *catalog, struct span comment)
{
    static const char opening[] = "-- Host: ";
    static const char label[] = "    Database: ";
    char line[INPUT_AHEAD + 1];
    snprintf(line, sizeof line, "%.*s", (int)comment.length, comment.bytes);
    const char *found = strstr(line, label);
    if (!catalog->saw_use && found && strncmp(line, opening, strlen(opening)) == 0)
        snprintf(catalog->current.text, sizeof catalog->current.text, "%s", found + strlen(label));
}

static const struct name *resolve(const struct catalog *catalog, const struct name *database)
{
    return database->text[0] ? database : &catalog->current;
}

bool catalog_takes_from(const struct catalog *catalog, const struct name *database)
{
    const char *name = resolve(catalog, database)->text;
    const char *requested = catalog->request->database;
    if (requested)
        return !*name || strcmp(name, requested) == 0;
    return catalog->holders.count == 0 ||
           (catalog->holders.count == 1 && strcmp(name, catalog->holders.names[0].text) == 0);
}

struct shape *catalog_find(const struct catalog *catalog, const struct table_name *name)
{
    if (!catalog_takes_from(catalog, &name->database))
        return NULL;
    return find_shape(catalog, name->table.text);
}

static void note_holder(struct catalog *catalog, const struct name *database, uint64_t line)
{
    struct roster *holders = &catalog->holders;
    /* Some editors write a bare name in CREATE TABLE, and then `db`.`table` in each INSERT. */
    if (!catalog->current.text[0] && database->text[0] && holders->count <= 1) {
        catalog->current = *database;
        holders->count = 0;
    }
    roster_add(holders, database);
    if (holders->count > 1 && catalog->conflict_line == 0)
        catalog->conflict_line = line;
}

struct shape *catalog_enter(struct catalog *catalog, const struct table_name *name, uint64_t line)
{
    const struct name *database = resolve(catalog, &name->database);
    bool is_told = catalog->request->database != NULL;
    note_database(catalog, database);
    if (!is_told || catalog_takes_from(catalog, database))
        roster_add(&catalog->tables, &name->table);
    if (!is_told && find_shape(catalog, name->table.text))
        note_holder(catalog, database, line);

    struct shape *shape = catalog_find(catalog, name);
    for (size_t i = 0; shape && i < shape->takers.count; i++) {
        struct taker *taker = shape->takers.items[i];
        taker->table->seen = true;
    }
    return shape;
}

bool catalog_check(const struct catalog *catalog, struct input *input)
{
    const char *requested = catalog->request->database;
    struct text names = {0};
    if (catalog->holders.count > 1) {
        roster_list(&catalog->holders, &names);
        input_fail(input, catalog->conflict_line,
                   "the tables are in several databases (%s): choose one with --database",
                   text_string(&names));
    } else if (requested && !catalog->saw_requested && catalog->databases.count > 0) {
        roster_list(&catalog->databases, &names);
        input_fail(input, input_line(input),
                   "the dump has no database %s (it has: %s): give one of those to --database",
                   shown_of(span_of(requested)).text, text_string(&names));
    }
    text_free(&names);
    return !input->failed;
}

void catalog_list_tables(const struct catalog *catalog, struct text *text)
{
    roster_list(&catalog->tables, text);
}
