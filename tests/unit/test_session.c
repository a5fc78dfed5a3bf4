#include "support.h"

#include "mysql/connection.h"

static void read_only_is_understood_as_a_number_and_as_a_word(void **state)
{
    (void)state;
    assert_false(server_state_is_read_only((char *[]){"0", "0"}));
    assert_false(server_state_is_read_only((char *[]){"OFF", "0"}));
    assert_true(server_state_is_read_only((char *[]){"0", "1"}));
    char *values[] = {"1", "ON", "NO_LOCK", "NO_LOCK_NO_ADMIN"};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        assert_true(server_state_is_read_only((char *[]){values[i], "0"}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(read_only_is_understood_as_a_number_and_as_a_word),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
