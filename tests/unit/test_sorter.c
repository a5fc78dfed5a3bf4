#include "support.h"

#include "base/sorter.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DISTINCT = 150001 };

/* Of many lengths, and in the order of the numbers. */
static struct span record_of(size_t number, char *bytes)
{
    memset(bytes, 0xFF, SORTER_RECORD_MAX);
    snprintf(bytes, 8, "%07zu", number);
    return (struct span){bytes, 8 + number % (SORTER_RECORD_MAX - 7)};
}

static void more_than_fits_in_memory_comes_out_in_order_and_once(void **state)
{
    (void)state;
    char bytes[SORTER_RECORD_MAX];
    struct error error;
    struct span record;
    struct sorter *sorter = sorter_new();
    for (size_t i = 0; i < (size_t)2 * DISTINCT; i++)
        assert_true(sorter_add(sorter, record_of(i * 7919 % DISTINCT, bytes), &error));
    for (int pass = 0; pass < 2; pass++) {
        assert_true(sorter_rewind(sorter, &error));
        for (size_t i = 0; i < DISTINCT; i++) {
            assert_true(sorter_next(sorter, &record, &error));
            assert_int_equal(record.length, record_of(i, bytes).length);
            assert_int_equal(memcmp(record.bytes, bytes, record.length), 0);
        }
        assert_true(sorter_next(sorter, &record, &error));
        assert_null(record.bytes);
    }
    sorter_free(sorter);
}

static void a_missing_folder_is_named(void **state)
{
    (void)state;
    struct error error;
    struct sorter *sorter = sorter_new();
    setenv("TMPDIR", "/no/such/folder", 1);
    assert_true(sorter_add(sorter, span_of("a"), &error));
    assert_false(sorter_rewind(sorter, &error));
    assert_contains(error.text, "/no/such/folder");
    sorter_free(sorter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(more_than_fits_in_memory_comes_out_in_order_and_once),
        cmocka_unit_test(a_missing_folder_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
