/* Tests the reader of tab-separated rows, through a folder as MySQL Shell writes it. */
#include "support.h"

#include "recovery/dump/dump.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void save(const char *name, const char *text)
{
    FILE *file = fopen(name, "w");
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

static bool take(void *context, const struct dump_row *row, struct error *error)
{
    (void)error;
    for (size_t i = 0; i < 2; i++) {
        text_join(context, i == 0 ? " " : ",", "");
        text_add_printable(context, row->values[i].bytes ? row->values[i] : span_of("NULL"), 20);
    }
    return true;
}

/* The table has the columns a, b and unwanted. `decoder` is that of b. */
static void check(const char *rows, const char *decoder, const char *expected, bool is_refusal)
{
    struct text text = {0};
    text_format(&text,
                "{\"extension\": \"tsv\", \"options\": {\"columns\": [\"a\", \"b\", \"unwanted\"], "
                "\"decodeColumns\": {\"b\": \"%s\"}, \"fieldsTerminatedBy\": \"\\t\", "
                "\"linesTerminatedBy\": \"\\n\", \"fieldsEscapedBy\": \"\\\\\"}}",
                decoder);
    save("d@t.json", text_string(&text));
    save("d@t.tsv", rows);
    text_clear(&text);
    void *wanted[] = {&(struct dump_column){"a"}, &(struct dump_column){"b"}};
    void *table = &(struct dump_table){"t", {wanted, 2}};
    struct error error = {0};
    bool read = dump_read(&(struct dump_request){".", NULL, {&table, 1}, take, &text}, &error);
    if (is_refusal)
        assert_contains(error.text, expected);
    else
        assert_string_equal(read ? text_string(&text) : error.text, expected);
    text_free(&text);
}

static void escapes_nulls_and_encodings_are_undone(void **state)
{
    (void)state;
    check("", "", "", false);
    check("\\N\t\\\\N\t\n\\Nx\t\t\n", "", "NULL,\"\\\\N\" Nx,\"\"", false);
    check("a\\\tb\ta\\\nb\\0\t\n", "", "\"a\\x09b\",\"a\\x0ab\\x00\"", false);
    check("1\tYW\\nJjZA==\t\n2\t\\N\t\n", "FROM_BASE64", "1,abcd 2,NULL", false);
    check("1\t6162\t\n2\t141\t\n", "UNHEX", "1,ab 2,\"\\x01A\"", false);
    check("1\tY!\t\n", "FROM_BASE64", "d@t.tsv:1: a binary value is not valid base64", true);
}

static void rows_that_begin_like_another_format_are_still_rows(void **state)
{
    (void)state;
    check("\x1F\x8B\t1\t\n", "", "\"\\x1f\\x8b\",1", false);
    check("\xFF\xFE\t1\t\n", "", "\"\\xff\\xfe\",1", false);
    check("BZh9\t1\t\n", "", "BZh9,1", false);
}

static void only_a_wanted_value_has_a_size_limit(void **state)
{
    (void)state;
    struct text rows = {0};
    text_format(&rows, "1\t2\t%0100000d\n", 0);
    check(text_string(&rows), "", "1,2", false);
    text_format(&rows, "1\t%04097d\t\n", 0);
    check(text_string(&rows), "", "d@t.tsv:2: a value is longer than 4096 bytes", true);
    text_free(&rows);
}

static void a_cut_row_is_refused(void **state)
{
    (void)state;
    for (char rows[] = "1\t2\t3\\\n"; rows[0]; rows[strlen(rows) - 1] = '\0')
        check(rows, "", "cut short inside a row", true);
}

int main(void)
{
    static const char *const files[] = {"@.json", "@.done.json", "d.json", "d@t.json", "d@t.tsv"};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(escapes_nulls_and_encodings_are_undone),
        cmocka_unit_test(rows_that_begin_like_another_format_are_still_rows),
        cmocka_unit_test(only_a_wanted_value_has_a_size_limit),
        cmocka_unit_test(a_cut_row_is_refused),
    };
    char folder[] = "/tmp/likesync-rows-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) != 0)
        return 1;
    save("@.json", "{\"schemas\": [\"d\"], \"basenames\": {\"d\": \"d\"}}");
    save("@.done.json", "{}");
    save("d.json", "{\"tables\": [\"t\"], \"basenames\": {\"t\": \"d@t\"}}");
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    for (size_t i = 0; i < COUNT_OF(files); i++)
        unlink(files[i]);
    rmdir(folder);
    return failed;
}
