#include "support.h"

#include "views/view.h"

static const struct id_rule integer = {.max = INT32_MAX};
static const struct id_rule string = {.length = 8, .lower = true, .separators = ":"};

static bool is_id(const struct id_rule *rule, const char *text)
{
    struct error error;
    return id_check(rule, span_of(text), &error);
}

static void each_id_has_one_spelling(void **state)
{
    (void)state;
    assert_true(is_id(&integer, "0"));
    assert_true(is_id(&integer, "2147483647"));
    assert_true(is_id(&string, "a-b_9\\%"));
    const char *integers[] = {"", "00", "-1", "1.0", "1e3", " 1", "2147483648"};
    for (size_t i = 0; i < COUNT_OF(integers); i++)
        assert_false(is_id(&integer, integers[i]));
    const char *strings[] = {"", "Ab", "a b", "a'", "a\"", "a:b", "\xC3\xA9", "123456789"};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        assert_false(is_id(&string, strings[i]));
}

static void a_column_value_turns_into_that_spelling(void **state)
{
    (void)state;
    struct id id;
    assert_true(id_from_column(&integer, "000065", &id));
    assert_string_equal(id.text, "65");
    assert_true(id_from_column(&string, "AbC", &id));
    assert_string_equal(id.text, "abc");
    assert_false(id_from_column(&integer, "-3", &id));
    assert_false(id_from_column(&integer, NULL, &id));
}

static void a_queue_item_names_a_view_and_its_ids(void **state)
{
    (void)state;
    struct config *config = open_bound("");
    struct view_key item;
    assert_true(view_key_parse(&config->model, "like:post:flag 65 34", &item));
    assert_ptr_equal(item.view->kind, &flag_kind);
    assert_string_equal(key_id_of(item.id.text, item.user.text).text, "65 34");
    const char *strays[] = {"", "like:song:count 1", "like:post:flag 65", "received 1 2",
                            "received"};
    for (size_t i = 0; i < COUNT_OF(strays); i++)
        assert_false(view_key_parse(&config->model, strays[i], &item));
    config_close(config);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_id_has_one_spelling),
        cmocka_unit_test(a_column_value_turns_into_that_spelling),
        cmocka_unit_test(a_queue_item_names_a_view_and_its_ids),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
