/* Reads mydumper's folder:
 *
 *   metadata                      gets this name when the dump has finished
 *   forum.post_like-schema.sql    the CREATE TABLE; its name sorts before those of the rows
 *   forum.post_like.00000.sql     INSERTs; the name has no number, one or two
 *
 * A whole dump can have gaps in its numbers. So a missing file shows only in the row counts, which
 * the metadata of later releases has. */
#include "recovery/dump/folder.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* With a number after it, this stands for a name that is unfit for a file. */
#define ALIAS "mydumper_"

/* Returns false unless the file has a table's definition or its rows. */
static bool parse_file_name(const char *file, struct table_name *name)
{
    char *stem = name->database.text;
    bool is_definition = folder_stem(file, "-schema.sql", &name->database);
    if (!is_definition && (!folder_stem(file, ".sql", &name->database) || strstr(stem, "-schema-")))
        return false;
    char *dot = strrchr(stem, '.');
    while (!is_definition && dot != strchr(stem, '.') && !dot[1 + strspn(dot + 1, "0123456789")]) {
        *dot = '\0';
        dot = strrchr(stem, '.');
    }
    if (!dot)
        return false;
    name->table = name_of(span_of(dot + 1));
    *dot = '\0';
    return true;
}

static bool read_tables(struct folder *folder)
{
    struct reader *reader = folder->reader;
    for (size_t i = 0; i < folder->names.count; i++) {
        const char *file = folder->names.items[i];
        struct table_name name;
        if (!parse_file_name(file, &name))
            continue;
        catalog_use(&reader->catalog, &name.database);
        bool may_be_wanted = strncmp(name.table.text, ALIAS, strlen(ALIAS)) == 0 ||
                             catalog_record(&reader->catalog, &name, 0);
        if (may_be_wanted && !reader_read_sql(reader, folder_find(folder, "%s", file)))
            return false;
    }
    return catalog_check(&reader->catalog, &folder->whole);
}

/* Returns false at the end. Keeps only the start of a long line, such as a set of GTIDs. */
static bool read_line(struct input *input, char line[INPUT_AHEAD])
{
    size_t length = 0;
    for (int c; (c = input_peek(input)) != INPUT_END;) {
        input->at++;
        if (c == '\n' || c == '\r')
            break;
        if (length < INPUT_AHEAD - 1)
            line[length++] = (char)c;
    }
    line[length] = '\0';
    return length > 0 || input_peek(input) != INPUT_END;
}

/* Returns NULL unless the line is "key = value". */
static const char *value_of(const char *line, const char *key)
{
    size_t length = strcspn(line, " =");
    return span_is_any_case((struct span){line, length}, key)
               ? line + length + strspn(line + length, " =")
               : NULL;
}

static bool check_rows(struct folder *folder, const struct table_name *name, uint64_t expected)
{
    const struct table_layout *layout = catalog_find(&folder->reader->catalog, name);
    if (layout && layout->row_count < expected)
        return REFUSE_FOLDER(folder,
                             "its metadata counts %" PRIu64 " rows of %s, but its files have "
                             "%" PRIu64 ", so one is missing or cut short: " GET_A_WHOLE_COPY,
                             expected, layout->name, layout->row_count);
    return true;
}

/* A table's section is [`forum`.`post_like`], then real_table_name=post_like and rows = 100. */
static bool check_metadata(struct folder *folder, const char *path)
{
    struct input input;
    struct table_name name = {0};
    bool has_finished = false;
    bool ok = input_open(&input, path, INPUT_SQL, folder->reader->error);
    for (char line[INPUT_AHEAD]; ok && read_line(&input, line);) {
        const char *real_name = value_of(line, "real_table_name");
        const char *rows = value_of(line, "rows");
        if (line[0] == '[' && sscanf(line, "[%*[`\"]%256[^`\"]%*[`\"].%*[`\"]%256[^`\"]",
                                     name.database.text, name.table.text) != 2)
            name = (struct table_name){0};
        if (real_name)
            name.table = name_of(span_of(real_name));
        ok = !rows || check_rows(folder, &name, strtoull(rows, NULL, 10));
        has_finished = has_finished || strstr(line, "Finished dump at");
    }
    input_close(&input);
    return ok && !input.failed &&
           (has_finished || REFUSE_FOLDER(folder, "its metadata has no line \"Finished dump at\", "
                                                  "so " CUT_SHORT ": " GET_A_WHOLE_COPY));
}

bool mydumper_read(struct folder *folder)
{
    const char *metadata = folder_find(folder, "metadata");
    if (!metadata)
        return REFUSE_FOLDER(folder, "it has no file \"metadata\", which mydumper writes when it "
                                     "has finished: wait for that, or " GET_A_WHOLE_COPY);
    return read_tables(folder) && check_metadata(folder, metadata);
}
