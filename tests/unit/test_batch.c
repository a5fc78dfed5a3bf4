#include "support.h"

static struct config *config;

static struct batch *merge(const char *const *entries)
{
    struct batch *batch = batch_new(&config->model, (struct entry_id){0});
    for (; *entries; entries++)
        add_words(batch, *entries);
    batch_merge(batch);
    return batch;
}
#define MERGE(...) merge((const char *[]){__VA_ARGS__, NULL})

static void spelling_makes_no_difference(void **state)
{
    (void)state;
    struct batch *batch = MERGE("op like type post id 65 user 34", //
                                "user 34 trace x id 65 type 1 op LIKE",
                                "\"op\" \"like\" \"type\" \"Post\" \"id\" \"65\" \"user\" \"34\"");
    assert_int_equal(batch->dead_letters.count, 0);
    assert_int_equal(batch->relations[0].changes.count, 1);
    const struct change *change = batch->relations[0].changes.items[0];
    assert_string_equal(change->pair.id, "65");
    assert_string_equal(change->pair.user, "34");
    assert_int_equal(change->add->at_ms, 1000);
    batch_free(batch);
}

static void a_bad_event_becomes_a_dead_letter(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"type post id 1 user 1", "op is missing"},
        {"op like type post id 1 id 2 user 1", "id is there twice"},
        {"op follow type comment id 1 user 1", "op is not a verb"},
        {"op like type 9 id 1 user 1", "type is not"},
        {"op like type post id 007 user 1", "no sign or leading zero"},
        {"op like type post id +7 user 1", "no sign or leading zero"},
        {"op like type post id \"\" user 1", "id is empty"},
        {"op like type post id 1 user 18446744073709551616", "above 18446744073709551615"},
        {"op like type post id 1 user 1 at -1", "at must be"},
        {"op like type post id 1 user 1 at 253402300800000", "at must be"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct batch *batch = MERGE(cases[i][0]);
        assert_int_equal(batch->dead_letters.count, 1);
        assert_contains(((struct dead_letter *)batch->dead_letters.items[0])->reason, cases[i][1]);
        batch_free(batch);
    }
}

static void changes_come_in_the_order_of_the_index(void **state)
{
    (void)state;
    struct batch *batch = MERGE("op like type post id 10 user 1", "op like type post id 9 user 10",
                                "op like type post id 9 user 2");
    struct text order = {0};
    for (size_t i = 0; i < batch->relations[0].changes.count; i++) {
        const struct pair *pair = batch->relations[0].changes.items[i];
        text_format(&order, "%s-%s ", pair->id, pair->user);
    }
    assert_string_equal(text_string(&order), "9-2 9-10 10-1 ");
    assert_int_equal(batch->relations[0].targets.count, 2);
    text_free(&order);
    batch_free(batch);
}

/* Every run of up to six likes and unlikes, on a pair that holds and on one that does not. */
static void a_merged_change_does_what_its_events_do_one_by_one(void **state)
{
    (void)state;
    for (unsigned run = 4; run < 1 << 8; run++) {
        struct pair before = {.active = run & 1, .since_ms = 1};
        struct pair expected = before;
        struct batch *batch = batch_new(&config->model, (struct entry_id){0});
        for (unsigned bits = run >> 1; bits > 1; bits >>= 1) {
            add_words(batch,
                      bits & 1 ? "op like type 1 id 1 user 1" : "op unlike type 1 id 1 user 1");
            if ((bits & 1) && !expected.active)
                expected.since_ms = (int64_t)batch->last.ms;
            expected.active = bits & 1;
        }
        batch_merge(batch);
        struct change *change = batch->relations[0].changes.items[0];
        change->pair.active = before.active;
        change->pair.since_ms = before.since_ms;
        assert_int_equal(change_delta(change), expected.active - before.active);
        batch_apply(batch);
        assert_int_equal(change->pair.active, expected.active);
        if (expected.active)
            assert_int_equal(change->pair.since_ms, expected.since_ms);
        batch_free(batch);
    }
}

static void setting_the_likes_aside_leaves_the_unlike(void **state)
{
    (void)state;
    struct batch *batch = MERGE("op like type 1 id 1 user 1", "op unlike type 1 id 1 user 1",
                                "op like type 1 id 1 user 1");
    struct change *change = batch->relations[0].changes.items[0];
    change->pair.active = true;
    batch_reject_change(batch, change, true, "no");
    batch_reject_change(batch, change, true, "no");
    assert_int_equal(batch->dead_letters.count, 2);
    assert_int_equal(change_delta(change), -1);
    batch_free(batch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spelling_makes_no_difference),
        cmocka_unit_test(a_bad_event_becomes_a_dead_letter),
        cmocka_unit_test(changes_come_in_the_order_of_the_index),
        cmocka_unit_test(a_merged_change_does_what_its_events_do_one_by_one),
        cmocka_unit_test(setting_the_likes_aside_leaves_the_unlike),
    };
    config = open_bound("");
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    config_close(config);
    return failed;
}
