/* A libFuzzer target for the dump reader. Whatever the input, the reader must give well-formed
 * rows, or an error of one printable line. Each input is read as a SQL file, and as a file in a
 * folder. */
#undef NDEBUG
#include "recovery/dump/dump.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SHELL_FILES                                                                                \
    {"@.json", "{\"schemas\": [\"d\"], \"basenames\": {\"d\": \"d\"}}"}, {"@.done.json", "{}"},    \
    {                                                                                              \
        "d.json", "{\"tables\": [\"t\"], \"basenames\": {\"t\": \"t\"}}"                           \
    }

/* A file with no text gets the input. */
static const struct file {
    const char *name, *text;
} folders[][6] = {
    {{"t.sql", "CREATE TABLE t (id INT, a INT, b INT);"}, {"t.txt"}},
    {{"d.t.sql", "INSERT INTO t VALUES (1, 2, 3);"}, {"metadata"}},
    {SHELL_FILES, {"t.tsv", "1,2,3\n"}, {"t.json"}},
    {SHELL_FILES,
     {"t.json", "{\"extension\": \"csv\", \"options\": {\"columns\": [\"id\", \"a\", \"b\"], "
                "\"decodeColumns\": {\"id\": \"UNHEX\", \"a\": \"FROM_BASE64\"}, "
                "\"fieldsTerminatedBy\": \",\", \"linesTerminatedBy\": \"\\n\", "
                "\"fieldsEnclosedBy\": \"'\", \"fieldsEscapedBy\": \"\\\\\"}}"},
     {"t.csv"}},
};

static bool check_row(void *context, const struct dump_row *row, struct error *error)
{
    (void)context;
    (void)error;
    assert(row->table->seen && row->line > 0);
    for (size_t i = 0; i < row->table->wanted.count; i++) {
        struct span value = row->values[i];
        assert(value.length <= DUMP_VALUE_MAX);
        assert(!value.bytes || value.bytes[value.length] == '\0');
    }
    const struct literal *other = row->others->items[0];
    assert(other->kind != LITERAL_BYTES || other->bytes[other->length] == '\0');
    return true;
}

static void check_printable(const char *text)
{
    for (; *text; text++)
        assert(*text >= ' ' && *text <= '~');
}

static void read_from(const char *path, const char *database)
{
    void *wanted[] = {&(struct dump_column){"a"}, &(struct dump_column){"b", "7"}};
    void *live[] = {"id", "a", "b"};
    struct dump_table table = {"t", {wanted, COUNT_OF(wanted)}, {live, COUNT_OF(live)}, {live, 1}};
    struct text names = {0};
    struct dump_request request = {
        path, database, {(void *[]){&table}, 1}, check_row, .names = &names,
    };
    struct error error = {ERROR_NO};
    if (!dump_read(&request, &error)) {
        assert(error.kind == ERROR_INPUT && strncmp(error.text, path, strlen(path)) == 0);
        check_printable(error.text);
    }
    check_printable(text_string(&names));
    text_free(&names);
}

static void read_in_folder(const struct file *files, struct span input, const char *database)
{
    char folder[] = "/tmp/likesync-fuzz-XXXXXX";
    char paths[COUNT_OF(folders[0])][64];
    size_t count = 0;
    memory_checked(mkdtemp(folder));
    for (; files[count].name; count++) {
        struct span text = files[count].text ? span_of(files[count].text) : input;
        snprintf(paths[count], sizeof paths[count], "%s/%s", folder, files[count].name);
        FILE *file = memory_checked(fopen(paths[count], "w"));
        fwrite(text.bytes, 1, text.length, file);
        fclose(file);
    }
    read_from(folder, database);
    while (count > 0)
        unlink(paths[--count]);
    rmdir(folder);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    /* A zstd header may ask for a window of 128 MB, which is past the fuzzer's limit on memory. */
    if (length >= 4 && memcmp(bytes, "\x28\xB5\x2F\xFD", 4) == 0)
        return -1;
    static FILE *file;
    if (!file)
        file = memory_checked(tmpfile());
    int fd = fileno(file);
    bool written =
        pwrite(fd, bytes, length, 0) == (ssize_t)length && ftruncate(fd, (off_t)length) == 0;
    assert(written);

    char path[32];
    snprintf(path, sizeof path, "/dev/fd/%d", fd);
    const char *database = length % 2 == 0 ? NULL : "d";
    read_from(path, database);
    read_in_folder(folders[length / 2 % COUNT_OF(folders)],
                   (struct span){(const char *)bytes, length}, database);
    return 0;
}
