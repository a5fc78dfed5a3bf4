#include "support.h"

static uint64_t number_of(const void *item)
{
    return *(const uint64_t *)item;
}

static void assert_two_ranges(const uint64_t *numbers, const uint64_t *expected, size_t count)
{
    struct list list = {0};
    for (size_t i = 0; i < count; i++)
        list_append(&list, (void *)&numbers[i]);
    list_sort_into_ranges(&list, number_of, 2);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(number_of(list.items[i]), expected[i]);
    list_release(&list);
}

static void each_range_keeps_its_order(void **state)
{
    (void)state;
    assert_two_ranges((uint64_t[]){109, 103, 105, 100, 104}, (uint64_t[]){103, 100, 104, 109, 105},
                      5);
    assert_two_ranges((uint64_t[]){UINT64_MAX, 1, 0}, (uint64_t[]){1, 0, UINT64_MAX}, 3);
    assert_two_ranges((uint64_t[]){7, 7}, (uint64_t[]){7, 7}, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_range_keeps_its_order)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
