/* What a recovery sets a counter to. */
#include "flush/counter_repair.h"
#include "support.h"

static int64_t goal(int64_t counter, int64_t rows, struct relation_facts relation)
{
    struct counter_facts target = {
        .total.count = rows, .counter = counter, .events = 3, .undos = 1, .moved = 2};
    return counter_goal(&target, relation);
}

static void a_counter_is_raised_to_its_rows(void **state)
{
    (void)state;
    assert_int_equal(goal(1, 10, (struct relation_facts){0}), 10);
    assert_int_equal(goal(1, 10, (struct relation_facts){.trusts_excess = true}), 10);
}

static void an_excess_goes_only_if_the_events_explain_all_of_it(void **state)
{
    (void)state;
    assert_int_equal(goal(13, 10, (struct relation_facts){0}), 10);
    assert_int_equal(goal(14, 10, (struct relation_facts){0}), 14);
}

static void a_trusted_excess_changes_only_after_a_dump_of_one_table(void **state)
{
    (void)state;
    assert_int_equal(goal(11, 10, (struct relation_facts){true}), 11);
    assert_int_equal(goal(500, 10, (struct relation_facts){true, .rows_were_older = true}), 498);
    assert_int_equal(goal(11, 10, (struct relation_facts){true, .counters_were_older = true}), 10);
    assert_int_equal(goal(12, 10, (struct relation_facts){true, .counters_were_older = true}), 12);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_counter_is_raised_to_its_rows),
        cmocka_unit_test(an_excess_goes_only_if_the_events_explain_all_of_it),
        cmocka_unit_test(a_trusted_excess_changes_only_after_a_dump_of_one_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
