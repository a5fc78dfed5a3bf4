/* A libFuzzer target for the dump reader. Whatever the input, the reader must give well-formed
 * rows, or an error of one printable line. */
#undef NDEBUG
#include "recovery/dump/dump.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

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
    struct dump_table table = {"t", {wanted, COUNT_OF(wanted)}, {live, COUNT_OF(live)}};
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

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    static FILE *file;
    if (!file)
        file = memory_checked(tmpfile());
    int fd = fileno(file);
    bool written =
        pwrite(fd, bytes, length, 0) == (ssize_t)length && ftruncate(fd, (off_t)length) == 0;
    assert(written);

    char path[32];
    snprintf(path, sizeof path, "/dev/fd/%d", fd);
    read_from(path, length % 2 == 0 ? NULL : "d");
    return 0;
}
