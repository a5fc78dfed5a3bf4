/* Reads the folder of `mysqldump --tab`, which has two files for each table:
 *
 *   post_like.sql   a dump with the CREATE TABLE, and no rows
 *   post_like.txt   the rows, with the values of invisible and generated columns too
 *
 * Nothing marks the end of the rows, so a file that is cut between two lines looks whole. */
#include "recovery/dump/folder.h"

#include <string.h>

static const char *find_file(struct folder *folder, const char *table, const char *extension)
{
    static const char *const compressions[] = {"", ".gz", ".zst"};
    for (size_t i = 0; i < COUNT_OF(compressions); i++) {
        const char *path = folder_find(folder, "%s%s%s", table, extension, compressions[i]);
        if (path)
            return path;
    }
    return NULL;
}

static bool read_table(struct folder *folder, const struct table_name *name)
{
    static const struct text_format format = {"\t", "\n", '\\'};
    struct reader *reader = folder->reader;
    const char *table = name->table.text;
    const char *definition = find_file(folder, table, ".sql");
    const char *rows = find_file(folder, table, ".txt");
    if (!definition || !rows)
        return REFUSE_FOLDER(folder, "%s.%s is missing: " GET_A_WHOLE_COPY ", or dump without %s",
                             table, rows ? "sql" : "txt", rows ? "--no-create-info" : "--no-data");
    if (!reader_read_sql(reader, definition))
        return false;
    struct table_layout *layout = catalog_find(&reader->catalog, name);
    if (!layout) /* The file names another database than the requested one. */
        return true;
    if (!layout->is_defined)
        return REFUSE_FOLDER(folder, "%s.sql has no CREATE TABLE for it: " GET_A_WHOLE_COPY, table);

    /* The rows were written in the session that the definition describes. But unless mysqldump is
     * given a character set, it announces UTF-8 and writes each column's own bytes. */
    reader->settings = reader->settings_at_create;
    if (strcmp(reader->charset.text, DUMP_UTF8) == 0)
        reader_set_charset(reader, DUMP_BINARY);
    uint64_t size = 0;
    return text_rows_read(reader, rows, layout, &format, &size);
}

bool mysqldump_tab_read(struct folder *folder)
{
    struct catalog *catalog = &folder->reader->catalog;
    struct name previous = {0};
    for (size_t i = 0; i < folder->names.count; i++) {
        const char *file = folder->names.items[i];
        struct table_name name = {0};
        if ((!folder_stem(file, ".sql", &name.table) && !folder_stem(file, ".txt", &name.table)) ||
            strcmp(name.table.text, previous.text) == 0)
            continue;
        previous = name.table;
        if (!catalog_find(catalog, &name))
            catalog_record(catalog, &name, 0);
        else if (!read_table(folder, &name))
            return false;
    }
    return true;
}
