/* Reads the folder of MySQL Shell's dumpInstance, dumpSchemas and dumpTables:
 *
 *   @.json                        the databases, the time zone and the character set
 *   forum.json                    a database's tables
 *   forum@post_like.json          a table's columns, its partitions, and the format of its rows
 *   forum@post_like@0.tsv.zst     a chunk of rows; the last has "@@", and a lone one may have
 * neither
 *   @.done.json                   written last, with the size of each chunk
 *
 * Each JSON file maps the names of its parts to the "basenames" that their files begin with. */
#include "recovery/dump/folder.h"

#include <inttypes.h>
#include <jansson.h>
#include <string.h>

struct shell_dump {
    struct folder *folder;
    json_t *start, *done; /* @.json and @.done.json */
};

/* The table that is being read. */
struct shell_table {
    struct table_layout *layout;
    struct text_format format;
    const char *extension;
};

static const char *string_of(const json_t *value)
{
    return json_is_string(value) ? json_string_value(value) : "";
}

static const char *string_at(const json_t *object, const char *key)
{
    return string_of(json_object_get(object, key));
}

static bool fail_missing(struct folder *folder, const char *name, const char *suffix)
{
    return REFUSE_FOLDER(folder, "%s%s is missing: " GET_A_WHOLE_COPY,
                         printable_of(span_of(name)).text, suffix);
}

/* Call json_decref on `json` in any case. */
static bool load(struct folder *folder, const char *basename, json_t **json)
{
    const char *path = folder_find(folder, "%s.json", basename);
    json_error_t problem;
    *json = path ? json_load_file(path, 0, &problem) : NULL;
    if (!path)
        return fail_missing(folder, basename, ".json");
    return *json ||
           FAIL(folder->reader->error, ERROR_INPUT,
                "%s: this is not valid JSON, at line %d: " GET_A_WHOLE_COPY, path, problem.line);
}

static bool read_chunk(const struct shell_dump *dump, const struct shell_table *table,
                       const char *path)
{
    struct reader *reader = dump->folder->reader;
    const json_t *sizes = json_object_get(dump->done, "chunkFileBytes");
    json_int_t expected = json_integer_value(json_object_get(sizes, strrchr(path, '/') + 1));
    uint64_t size = 0;
    return text_rows_read(reader, path, table->layout, &table->format, &size) &&
           ((json_int_t)size >= expected ||
            FAIL(reader->error, ERROR_INPUT,
                 "%s: " CUT_SHORT " after %" PRIu64 " of this file's %" JSON_INTEGER_FORMAT
                 " bytes: " GET_A_WHOLE_COPY,
                 path, size, expected));
}

/* `basename` is that of a table or of a partition. */
static bool read_chunks(const struct shell_dump *dump, const struct shell_table *table,
                        const char *basename)
{
    struct folder *folder = dump->folder;
    const char *last = folder_find(folder, "%s.%s", basename, table->extension);
    for (size_t i = 0; !last; i++) {
        const char *path = folder_find(folder, "%s@%zu.%s", basename, i, table->extension);
        last = path ? NULL : folder_find(folder, "%s@@%zu.%s", basename, i, table->extension);
        if (!path && !last)
            return REFUSE_FOLDER(folder, "chunk %zu of %s is missing: " GET_A_WHOLE_COPY, i,
                                 printable_of(span_of(basename)).text);
        if (path && !read_chunk(dump, table, path))
            return false;
    }
    return read_chunk(dump, table, last);
}

static bool read_columns(struct folder *folder, struct table_layout *layout, const json_t *options)
{
    const json_t *columns = json_object_get(options, "columns");
    layout_reset(layout);
    for (size_t i = 0; i < json_array_size(columns); i++) {
        const char *name = string_of(json_array_get(columns, i));
        const char *decoder = string_at(json_object_get(options, "decodeColumns"), name);
        struct column_slot *slot = layout_find_slot(layout, name);
        list_append(&layout->all_columns, slot);
        if (!slot)
            continue;
        slot->is_defined = true;
        slot->encoding = !decoder[0]                ? TEXT_PLAIN
                         : strstr(decoder, "UNHEX") ? TEXT_HEX
                                                    : TEXT_BASE64;
    }
    return layout_check_columns(layout, &folder->whole, 0);
}

static bool is_separator(const char *text)
{
    return text[0] && strlen(text) < INPUT_AHEAD;
}

static bool read_table(const struct shell_dump *dump, struct table_layout *layout,
                       const char *basename, json_t *json)
{
    const json_t *options = json_object_get(json, "options");
    struct text_format format = {
        .separator = string_at(options, "fieldsTerminatedBy"),
        .line_end = string_at(options, "linesTerminatedBy"),
        .escape = string_at(options, "fieldsEscapedBy")[0],
        .quote = string_at(options, "fieldsEnclosedBy")[0],
    };
    struct shell_table table = {layout, format, string_at(json, "extension")};
    if (json_is_false(json_object_get(json, "includesData")))
        return true;
    if (!is_separator(format.separator) || !is_separator(format.line_end) || !format.escape ||
        format.escape == format.quote)
        return REFUSE_FOLDER(dump->folder,
                             "the rows of %s have no separators or escapes that can be told from "
                             "their values: dump again with the default dialect",
                             layout->name);
    bool ok = read_columns(dump->folder, layout, options);
    json_t *partitions = json_object_get(json, "basenames");
    const char *name = NULL;
    json_t *partition = NULL;
    json_object_foreach (partitions, name, partition)
        ok = ok && read_chunks(dump, &table, string_of(partition));
    return ok && (json_object_size(partitions) > 0 || read_chunks(dump, &table, basename));
}

static bool read_database(const struct shell_dump *dump, struct name database)
{
    struct catalog *catalog = &dump->folder->reader->catalog;
    catalog_use(catalog, &database);
    if (catalog->request->database && !catalog_reads_from(catalog, &database))
        return true;
    json_t *json = NULL;
    bool ok = load(dump->folder,
                   string_at(json_object_get(dump->start, "basenames"), database.text), &json);
    const json_t *tables = json_object_get(json, "tables");
    for (size_t i = 0; ok && i < json_array_size(tables); i++) {
        const char *name = string_of(json_array_get(tables, i));
        const char *basename = string_at(json_object_get(json, "basenames"), name);
        struct table_layout *layout =
            catalog_record(catalog, &(struct table_name){database, name_of(span_of(name))}, 0);
        json_t *table = NULL;
        ok = !layout ||
             (load(dump->folder, basename, &table) && read_table(dump, layout, basename, table));
        json_decref(table);
    }
    json_decref(json);
    return ok;
}

bool mysql_shell_read(struct folder *folder)
{
    if (!folder_find(folder, "@.done.json"))
        return REFUSE_FOLDER(folder, "it has no file @.done.json, which MySQL Shell writes when it "
                                     "has finished: wait for that, or " GET_A_WHOLE_COPY);
    struct shell_dump dump = {folder};
    bool ok = load(folder, "@", &dump.start) && load(folder, "@.done", &dump.done);
    folder->reader->settings.has_zone = json_is_true(json_object_get(dump.start, "tzUtc"));
    reader_set_charset(folder->reader, string_at(dump.start, "defaultCharacterSet"));
    const json_t *databases = json_object_get(dump.start, "schemas");
    for (size_t i = 0; ok && i < json_array_size(databases); i++)
        ok = read_database(&dump, name_of(span_of(string_of(json_array_get(databases, i)))));
    json_decref(dump.start);
    json_decref(dump.done);
    return ok;
}
