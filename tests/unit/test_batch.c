#include "support.h"

#include <inttypes.h>

static struct config *config;

static struct batch *merge(const char *const *entries)
{
    struct batch *batch =
        batch_new_after(&config->model, partition_at(&config->model, 0), (struct entry_id){0});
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

static void ids_of_any_size_are_sorted_and_each_pair_stays_in_stream_order(void **state)
{
    (void)state;
    enum { EVENTS = 5000 };
    struct batch *batch =
        batch_new_after(&config->model, partition_at(&config->model, 0), (struct entry_id){0});
    uint64_t random = 1;
    for (int i = 0; i < EVENTS; i++) {
        char words[100];
        random = random * 6364136223846793005U + 1442695040888963407U;
        snprintf(words, sizeof words, "op like type post id %" PRIu64 " user %" PRIu64,
                 random >> (i % 3 ? 62 : i % 64), (random << 8) >> (i % 2 ? 62 : i % 61));
        add_words(batch, words);
    }
    batch_merge(batch);
    const struct list *events = &batch->relations[0].events;
    assert_int_equal(events->count, EVENTS);
    for (size_t i = 1; i < events->count; i++) {
        const struct event *a = events->items[i - 1];
        const struct event *b = events->items[i];
        int order = id_compare(a->id, b->id);
        order = order ? order : id_compare(a->user, b->user);
        assert_true((order ? order : entry_id_compare(a->entry, b->entry)) < 0);
    }
    batch_free(batch);
}

/* Every run of up to six likes and unlikes, on a pair that is active and on one that is not. */
static void a_merged_change_does_what_its_events_do_one_by_one(void **state)
{
    (void)state;
    for (unsigned run = 4; run < 1 << 8; run++) {
        struct pair before = {.active = run & 1, .since_ms = 1};
        struct pair expected = before;
        struct batch *batch =
            batch_new_after(&config->model, partition_at(&config->model, 0), (struct entry_id){0});
        for (unsigned bits = run >> 1; bits > 1; bits >>= 1) {
            add_words(batch,
                      bits & 1 ? "op like type 1 id 1 user 1" : "op unlike type 1 id 1 user 1");
            if ((bits & 1) && !expected.active)
                expected.since_ms = (int64_t)batch->run->last.ms;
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

static void rejecting_the_likes_leaves_the_unlike(void **state)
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

static void a_rejected_first_like_gives_way_to_the_next(void **state)
{
    (void)state;
    struct batch *batch =
        MERGE("op like type 1 id 1 user 1 at 5", "op like type 1 id 1 user 1 at 9");
    struct change *change = batch->relations[0].changes.items[0];
    assert_int_equal(change->add->at_ms, 5);
    batch_reject_event(batch, change, change->add, "no");
    assert_int_equal(change->add->at_ms, 9);
    batch_reject_event(batch, change, change->add, "no");
    assert_false(change_inserts(change));
    batch_free(batch);
}

static void an_event_after_an_admin_command_waits_for_the_next_batch(void **state)
{
    (void)state;
    struct batch *batch = MERGE("op like type 1 id 1 user 1", "op forget type post id 1",
                                "op like type 1 id 1 user 2", "op forget type post id 2");
    assert_true(batch->closed);
    assert_int_equal(batch->entry_count, 2);
    assert_int_equal(batch->run->last.ms, 2000);
    assert_int_equal(batch->relations[0].changes.count, 1);
    assert_int_equal(batch->admin_commands.count, 1);
    batch_free(batch);
}

static void recounts_of_one_target_merge_and_keep_the_imported_count(void **state)
{
    (void)state;
    struct batch *batch =
        MERGE("op like type 1 id 9 user 1",
              "op recount type post id 5 likesync_verb like likesync_least 501",
              "op recount type post id 5 likesync_verb like likesync_least counter");
    const struct list *targets = &batch->relations[0].targets;
    assert_int_equal(targets->count, 2);
    const struct target *first = targets->items[0];
    assert_string_equal(first->total.id, "5");
    assert_true(first->recount);
    assert_int_equal(first->least, 501);
    assert_false(((const struct target *)targets->items[1])->recount);
    batch_free(batch);
}

static void an_imported_like_adds_a_row_and_leaves_the_counter(void **state)
{
    (void)state;
    struct batch *batch = MERGE("op like type 1 id 1 user 1 likesync_imported 1");
    const struct change *change = batch->relations[0].changes.items[0];
    assert_true(change_inserts(change));
    assert_false(change_looks_new(change));
    assert_int_equal(change_delta(change), 0);
    batch_free(batch);
}

static void an_authors_changes_add_up_over_targets_and_relations(void **state)
{
    (void)state;
    struct batch *batch = MERGE("op like type post id 1 user 1", "op like type post id 2 user 1",
                                "op like type comment id 1 user 1");
    struct target *targets[] = {batch->relations[0].targets.items[0],
                                batch->relations[0].targets.items[1],
                                batch->relations[1].targets.items[0]};
    const int64_t changes[] = {3, 4, -1};
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        targets[i]->total.author = i == 1 ? "8" : "10";
        targets[i]->count_change = changes[i];
    }
    struct list authors = batch_list_authors(batch, &batch->arena);
    assert_int_equal(authors.count, 2);
    assert_int_equal(((const struct total *)authors.items[0])->count, 4);
    assert_int_equal(((const struct total *)authors.items[1])->count, 2);
    batch_free(batch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spelling_makes_no_difference),
        cmocka_unit_test(a_bad_event_becomes_a_dead_letter),
        cmocka_unit_test(changes_come_in_the_order_of_the_index),
        cmocka_unit_test(ids_of_any_size_are_sorted_and_each_pair_stays_in_stream_order),
        cmocka_unit_test(a_merged_change_does_what_its_events_do_one_by_one),
        cmocka_unit_test(rejecting_the_likes_leaves_the_unlike),
        cmocka_unit_test(a_rejected_first_like_gives_way_to_the_next),
        cmocka_unit_test(an_event_after_an_admin_command_waits_for_the_next_batch),
        cmocka_unit_test(recounts_of_one_target_merge_and_keep_the_imported_count),
        cmocka_unit_test(an_imported_like_adds_a_row_and_leaves_the_counter),
        cmocka_unit_test(an_authors_changes_add_up_over_targets_and_relations),
    };
    config = open_bound("");
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    config_close(config);
    return failed;
}
