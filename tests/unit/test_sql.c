#include "support.h"

#include "flush/commit.h"
#include "mysql/errors.h"
#include "mysql/sql.h"

static void names_and_values_stay_text(void **state)
{
    (void)state;
    const struct column number = {"n"};
    const struct column text = {"t", .is_text = true};
    struct text sql = {0};
    sql_add(&sql, "%n %s %v %v %v %d", "a`b%s", "it's \\", &number, "7", &text, "7", &number,
            "1 OR 1", (int64_t)-3);
    assert_string_equal(text_string(&sql), "`a``b%s` 'it''s \\' 7 '7' '1 OR 1' -3");
    text_free(&sql);
}

static void pairs_are_grouped_by_target_under_the_constants(void **state)
{
    (void)state;
    struct config *config = open_bound("");
    struct batch *batch = batch_new(&config->model, (struct entry_id){0});
    add_words(batch, "op unfollow type user id 2 user 5");
    add_words(batch, "op unfollow type user id 1 user 6");
    add_words(batch, "op unfollow type user id 1 user 5");
    batch_merge(batch);
    struct text sql = {0};
    sql_clear_pairs(&sql, batch->relations[2].relation, &batch->relations[2].changes);
    assert_string_equal(text_string(&sql),
                        "DELETE FROM `follow` WHERE (`entity_id`=1 AND `user_id` IN (5,6) OR "
                        "`entity_id`=2 AND `user_id` IN (5)) AND `entity_type` = 3 AND TRUE");
    text_free(&sql);
    batch_free(batch);
    config_close(config);
}

static void only_an_events_own_fault_sets_it_aside(void **state)
{
    (void)state;
    /* read-only twice, disk full, no grant, no default, unknown column, lost connection, unknown */
    const unsigned retried[] = {1290, 1836, 1114, 1142, 1364, 1054, 2013, 9999};
    for (size_t i = 0; i < COUNT_OF(retried); i++)
        assert_int_equal(db_classify(retried[i]), ERROR_SERVER);
    assert_int_equal(db_classify(1213), ERROR_CONFLICT);
    assert_int_equal(db_classify(1205), ERROR_CONFLICT);
    assert_int_equal(db_classify(1146), ERROR_SCHEMA);
    assert_int_equal(db_classify(1452), ERROR_REFUSED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_and_values_stay_text),
        cmocka_unit_test(pairs_are_grouped_by_target_under_the_constants),
        cmocka_unit_test(only_an_events_own_fault_sets_it_aside),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
