#include "support.h"

#include "leader/history.h"

#define WHOLE .unbroken = true, .has_position = true
#define AFTER_LOSS .previous = {0, {"a"}, {100, 0}}

static const struct checkpoint mysql = {5, {"a"}, {100, 0}};

static void two_histories_are_told_apart(void **state)
{
    (void)state;
    const struct checkpoint none = {0};
    const struct {
        const struct checkpoint *mysql;
        struct stream_state redis;
        enum history expected;
    } cases[] = {
        {&none, {0}, HISTORY_NEW},
        {&mysql, {5, {"a"}, {100, 0}, WHOLE}, HISTORY_SHARED},
        {&mysql, {4, {"a"}, {99, 7}, WHOLE}, HISTORY_SHARED},
        {&mysql, {0}, HISTORY_REDIS_LOST},
        {&mysql, {5, {"a"}, {99, 0}}, HISTORY_REDIS_LOST},
        {&mysql, {4, {"b"}, {200, 0}, WHOLE}, HISTORY_REDIS_LOST},
        {&none, {5, {"a"}, WHOLE}, HISTORY_MYSQL_BEHIND},
        {&mysql, {5, {"a"}, {100, 1}, WHOLE}, HISTORY_MYSQL_BEHIND},
        {&mysql, {5, {"a"}, {100, 1}}, HISTORY_MYSQL_BEHIND},
        {&mysql, {6, {"b"}, {1, 0}, WHOLE}, HISTORY_MYSQL_BEHIND},
        {&mysql, {6, {"a"}, {100, 0}, WHOLE}, HISTORY_MYSQL_BEHIND},
        {&none, {6, {"a"}, {100, 0}, WHOLE, .redo = 1}, HISTORY_SHARED},
        {&mysql, {5, {"a"}, {99, 0}, WHOLE, .redo = 1}, HISTORY_SHARED},
        {&mysql, {5, {"a"}, {99, 0}, .unbroken = true, .redo = 1}, HISTORY_REDIS_LOST},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(history_compare(cases[i].mysql, &cases[i].redis), cases[i].expected);
}

static void a_gap_is_what_followed_the_dump_and_is_gone(void **state)
{
    (void)state;
    const struct checkpoint none = {0};
    const struct checkpoint early = {5, {"a"}};
    const struct {
        const struct checkpoint *dump;
        struct stream_state redis;
        bool gap;
    } cases[] = {
        {&none, {5, {"a"}, {200, 0}, WHOLE}, false},
        {&none, {5, {"a"}, {200, 0}, WHOLE, .ever_cut = true}, true},
        {&mysql, {5, {"a"}, {200, 0}, WHOLE, .ever_cut = true, .cut_in_epoch = true}, false},
        {&mysql, {5, {"a"}, {200, 0}, .unbroken = true, .trimmed_to = {100, 1}}, true},
        {&mysql, {5, {"a"}, {200, 0}, .unbroken = true, .trimmed_to = {100, 0}}, false},
        {&mysql, {5, {"a"}, {200, 0}, WHOLE, .deleted = {100, 1}}, true},
        {&mysql, {5, {"a"}, {200, 0}, .unbroken = true, .deleted = {100, 0}}, false},
        {&mysql, {5, {"a"}, {90, 0}, .unbroken = true}, true},
        {&mysql, {5, {"a"}, {90, 0}, .unbroken = true, AFTER_LOSS}, false},
        {&mysql, {5, {"a"}, {100, 0}}, false},
        {&early, {5, {"a"}, {200, 0}, WHOLE}, false},
        {&early, {5, {"a"}, {200, 0}, WHOLE, .cut_in_epoch = true}, true},
        {&mysql, {0}, true},
        {&mysql, {6, {"b"}, WHOLE, AFTER_LOSS}, false},
        {&mysql, {6, {"b"}, {200, 0}, WHOLE, AFTER_LOSS, .cut_in_epoch = true}, true},
        {&mysql, {6, {"b"}, {200, 0}, WHOLE, AFTER_LOSS, .began = {90}, .trimmed_to = {90}}, false},
        {&mysql, {6, {"b"}, {200, 0}, WHOLE, AFTER_LOSS, .began = {90}, .trimmed_to = {91}}, true},
        {&mysql, {6, {"b"}, WHOLE, .previous = {0, {"a"}, {100, 1}}}, true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(history_has_gap(cases[i].dump, &cases[i].redis), cases[i].gap);
}

static void what_precedes_a_hole_is_repeated_only_if_the_dump_lacks_it(void **state)
{
    (void)state;
    const struct checkpoint none = {0};
    const struct {
        const struct checkpoint *dump;
        struct stream_state redis;
        uint64_t after_ms;
    } cases[] = {
        {&mysql, {5, {"a"}, {200, 0}, WHOLE}, 0},
        {&mysql, {5, {"a"}, {200, 0}, WHOLE, .began = {40, 0}}, 40},
        {&mysql, {5, {"a"}, {200, 0}, WHOLE, .began = {40, 0}, .deleted = {60, 0}}, 60},
        {&mysql, {6, {"b"}, {200, 0}, WHOLE, .began = {150, 0}}, 100},
        {&mysql, {5, {"a"}, {70, 0}, .restart = {80, 0}, .unbroken = true}, 80},
        {&none, {5, {"a"}, {200, 0}, WHOLE, .began = {40, 0}}, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(history_repeat_after(cases[i].dump, &cases[i].redis).ms,
                         cases[i].after_ms);
}

static void a_new_term_is_above_both_servers(void **state)
{
    (void)state;
    struct stream_state redis = {9, {"a"}, {100, 0}, WHOLE, .redo = 1};
    struct checkpoint next = checkpoint_next(&mysql, &redis, epoch_of("fresh"));
    assert_int_equal(next.term, 10);
    assert_string_equal(next.epoch.text, "a");
    assert_int_equal(next.position.ms, 100);
}

static void after_a_loss_a_new_epoch_starts_where_redis_is(void **state)
{
    (void)state;
    struct stream_state redis = {2, {"a"}, {40, 0}, .restart = {30, 0}};
    struct checkpoint next = checkpoint_next(&mysql, &redis, epoch_of("fresh"));
    assert_int_equal(next.term, 6);
    assert_string_equal(next.epoch.text, "fresh");
    assert_int_equal(next.position.ms, 30);
}

static void any_change_to_the_row_ends_the_term(void **state)
{
    (void)state;
    const struct checkpoint others[] = {
        {6, {"a"}, {100, 0}}, {5, {"b"}, {100, 0}}, {5, {"a"}, {100, 1}}};
    struct error error;
    assert_true(checkpoint_check(&mysql, &mysql, &error));
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        assert_false(checkpoint_check(&others[i], &mysql, &error));
        assert_int_equal(error.kind, ERROR_TERM_ENDED);
    }
}

static void the_new_epoch_after_a_loss_has_a_gap_only_for_an_older_dump(void **state)
{
    (void)state;
    const struct stream_state rolled_back = {5, {"a"}, {40, 0}, .restart = {40, 0}};
    const struct checkpoint older = {5, {"a"}, {70, 0}};
    struct stream_state next = stream_state_after_loss(&mysql, &rolled_back);
    assert_false(history_has_gap(&mysql, &next));
    assert_true(history_has_gap(&older, &next));
}

static void a_resume_starts_its_term_where_the_cache_is(void **state)
{
    (void)state;
    const struct stream_state redis = {7, {"b"}, {300, 0}, WHOLE, .redo = 1};
    struct checkpoint next = checkpoint_next(&mysql, &redis, epoch_of("fresh"));
    assert_string_equal(next.epoch.text, "b");
    assert_int_equal(next.position.ms, 300);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_histories_are_told_apart),
        cmocka_unit_test(a_gap_is_what_followed_the_dump_and_is_gone),
        cmocka_unit_test(what_precedes_a_hole_is_repeated_only_if_the_dump_lacks_it),
        cmocka_unit_test(a_new_term_is_above_both_servers),
        cmocka_unit_test(after_a_loss_a_new_epoch_starts_where_redis_is),
        cmocka_unit_test(any_change_to_the_row_ends_the_term),
        cmocka_unit_test(the_new_epoch_after_a_loss_has_a_gap_only_for_an_older_dump),
        cmocka_unit_test(a_resume_starts_its_term_where_the_cache_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
