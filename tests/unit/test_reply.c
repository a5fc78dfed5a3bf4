#include "support.h"

#include "redis/reply.h"

#include <hiredis.h>
#include <string.h>

static struct reply_source source;

/* Takes a reply as Redis sends it. It lasts until the next call; NULL only frees the last one. */
static struct reply parse(const char *wire)
{
    static void *node;
    freeReplyObject(node);
    node = NULL;
    if (wire) {
        redisReader *reader = redisReaderCreate();
        redisReaderFeed(reader, wire, strlen(wire));
        assert_int_equal(redisReaderGetReply(reader, &node), REDIS_OK);
        redisReaderFree(reader);
    }
    source = (struct reply_source){"here", "CALL"};
    return (struct reply){node, &source};
}

static void assert_expected(const char *what)
{
    struct error error;
    assert_false(reply_check((struct reply){NULL, &source}, &error));
    assert_int_equal(error.kind, ERROR_SERVER);
    assert_contains(error.text, "CALL");
    assert_contains(error.text, what);
}

static void a_reply_of_the_right_shape_is_read(void **state)
{
    (void)state;
    struct reply reply = parse("*5\r\n:-7\r\n$2\r\n-8\r\n$3\r\n5-1\r\n$-1\r\n+extra\r\n");
    assert_int_equal(reply_number(reply_at(reply, 0)), -7);
    assert_int_equal(reply_number(reply_at(reply, 1)), -8);
    assert_int_equal(reply_entry(reply_at(reply, 2)).sequence, 1);
    assert_int_equal(reply_optional_number(reply_at(reply, 3)), 0);
    assert_true(reply_check(reply, &(struct error){0}));
}

static void what_is_no_number_is_an_error_and_not_zero(void **state)
{
    (void)state;
    const char *const wires[] = {"$-1\r\n", "$0\r\n\r\n", "$2\r\n7x\r\n", "*0\r\n", "+OK\r\n"};
    for (size_t i = 0; i < COUNT_OF(wires); i++) {
        reply_number(parse(wires[i]));
        assert_expected("an integer");
    }
    reply_bool(parse(":2\r\n"));
    assert_expected("1 or 0");
}

static void a_missing_element_or_field_is_an_error(void **state)
{
    (void)state;
    reply_optional_number(reply_at(parse("*1\r\n:1\r\n"), 1));
    assert_expected("a longer array");
    reply_optional_number(reply_field(parse("*2\r\n$4\r\nterm\r\n:1\r\n"), "epoch"));
    assert_expected("epoch");
}

static void the_first_wrong_shape_is_the_one_reported(void **state)
{
    (void)state;
    struct reply reply = parse(":1\r\n");
    reply_entry(reply_at(reply, 0));
    assert_int_equal(reply_number(reply), 1);
    assert_expected("an array");
}

static void an_info_field_is_found_by_its_whole_name(void **state)
{
    (void)state;
    struct reply info = parse("$41\r\n# M\r\nmaxmemory_policy:x\r\nmaxmemory:1024\r\n\r\n");
    assert_true(span_is(reply_info(info, "maxmemory"), "1024"));
    assert_true(span_is(reply_info(info, "policy"), ""));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reply_of_the_right_shape_is_read),
        cmocka_unit_test(what_is_no_number_is_an_error_and_not_zero),
        cmocka_unit_test(a_missing_element_or_field_is_an_error),
        cmocka_unit_test(the_first_wrong_shape_is_the_one_reported),
        cmocka_unit_test(an_info_field_is_found_by_its_whole_name),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    parse(NULL);
    return failed;
}
