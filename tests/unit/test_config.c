#include "support.h"

#include "base/embedded.h"

#define PAIRS "pairs = { table = \"t\"; target = \"a\"; user = \"b\"; }; "
#define RELATION(rest) "relations = ( { verb = \"like\"; type = \"post\"; " PAIRS rest " } );"

static void the_shipped_config_shows_the_defaults(void **state)
{
    (void)state;
    struct error error;
    struct config *shipped = config_open_string("shipped", embedded_default_config, &error);
    struct config *smallest = config_open_string("smallest", SERVERS, &error);
    assert_string_equal(shipped->stream, smallest->stream);
    assert_memory_equal(&shipped->flush_interval_ms, &smallest->flush_interval_ms,
                        offsetof(struct config, model) -
                            offsetof(struct config, flush_interval_ms));
    assert_int_equal(smallest->model.relations.count, 4);
    config_close(shipped);
    config_close(smallest);
}

static void an_error_names_the_file_the_line_and_the_remedy(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"batch_sise = 5;", "unknown setting \"batch_sise\": use one of"},
        {"batch_size = \"5\";", "without quotes, as in: batch_size = 100000;"},
        {"batch_size = 0;", "from 1 to 100000"},
        {"retain_events = 5000000000;", "from 0 to 2147483647"},
        {"flush_interval = 50;", "as in: flush_interval = \"50ms\";"},
        {"flush_interval = 50ms;", "double quotes"},
        {"keep_cached = \"ever\";", "or \"never\", or \"always\""},
        {"stream = \xE2\x80\x9Cx\xE2\x80\x9D;", "curly quotes"},
        {"lease = \"1s\"; lease = \"2s\";", "keep one"},
        {"types = { post = 1; user = 1; };", "two types have the code 1"},
        {"types = { article = 4; };", "the default relations need the type post"},
        {RELATION("by_target = { key = \"k:{typ}:{id}\"; };"), "unknown placeholder"},
        {"relations = ();", "at least one"},
        {RELATION(""), "add count and flag"},
        {RELATION("by_target = { key = \"k\"; };"), "must have {id} once"},
        {RELATION("by_target = { key = \"k{code}{id}\"; };"), "runs two numbers together"},
        {RELATION("by_target = { key = \"likesync:events:{id}\"; };"), "likesync's own"},
        {RELATION("by_target = { key = \"k:{id}\"; tll = \"1d\"; };"), "unknown setting \"tll\""},
        {RELATION("application_writes_keys = true;"
                  "by_target = { key = \"k:{id}\"; sorted = true; };"),
         "needs times"},
        {RELATION("by_target = { key = \"k:{id}\"; max_size = 9; };"), "add sorted = true"},
        {RELATION("by_target = { key = \"k:{id}\"; sorted = true; max_size = 9; };"),
         "add count and flag"},
        {RELATION("by_target = { key = \"k:{id}\"; sorted = true; max_size = 0; };"),
         "from 1 to 10000"},
        {RELATION("application_writes_keys = true; user_count = { key = \"k:{user}\"; };"),
         "cannot keep a user_count"},
        {RELATION("by_target = { key = \"k:{id}\"; }; by_user = { key = \"k:{user}\"; };"),
         "has the same keys"},
        {"rows = [\"user\"];", "rows must be a group"},
        {"rows = { User = { columns = [\"a\"]; }; };", "a lower-case word with a group"},
        {"rows = { user = { }; };", "columns is missing"},
        {"rows = { user = { columns = \"*\"; }; };", "columns must list 1 to 64 names"},
        {"rows = { user = { columns = (\"a\", 1); }; };", "columns must list 1 to 64 names"},
        {"tickets = { user = \"Status\"; };", "names the column status twice"},
        {"tickets = { status = { valid = 1; }; };", "one value for valid and logged_out"},
        {"captchas = { ttl = 60; };", "as in: ttl = \"60s\";"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text text = {0};
        text_format(&text, SERVERS "\n%s", cases[i][0]);
        struct error error;
        assert_null(config_open_string("my.conf", text_string(&text), &error));
        assert_int_equal(error.kind, ERROR_INPUT);
        assert_contains(error.text, "my.conf:3: ");
        assert_contains(error.text, cases[i][1]);
        text_free(&text);
    }
}

static void a_servers_settings_must_fit_together(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"tls_ca = \"/ca.pem\";", "needs tls = true"},
        {"tls = true; socket = \"/s\";", "needs a host name"},
        {"tls = true; tls_cert = \"/c.pem\";", "go together"},
        {"tls = true; tls_ca = \"/no/such.pem\";", "cannot read /no/such.pem"},
        {"password = \"a\"; password_env = \"B\";", "only one of"},
        {"password_file = \"/no/such\";", "/no/such: No such file"},
        {"port = 1; sentinel = { master = \"m\"; hosts = [\"a\"]; };", "remove the host, port"},
        {"sentinel = { master = \"m\"; hosts = []; };", "must list the Sentinels"},
        {"sentinel = { master = \"m\"; hosts = \"a:1\"; };", "must list the Sentinels"},
        {"sentinel = { master = \"m\"; hosts = [\"a:1,b:2\"]; };", "must list the Sentinels"},
        {"sentinel = { master = \"m\"; hosts = [\"a:70000\"]; };", "must list the Sentinels"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text text = {0};
        text_format(&text, "mysql = { user = \"a\"; database = \"f\"; };\nredis = { %s };",
                    cases[i][0]);
        struct error error;
        assert_null(config_open_string("my.conf", text_string(&text), &error));
        assert_contains(error.text, "my.conf:2: ");
        assert_contains(error.text, cases[i][1]);
        text_free(&text);
    }
}

static void a_file_may_have_a_bom_crlf_and_no_last_line_end(void **state)
{
    (void)state;
    struct error error;
    struct config *config = config_open_string("my.conf",
                                               "\xEF\xBB\xBF# caf\xC3\xA9\r\nredis = {};\r\nmysql "
                                               "= { user = \"app\"; database = \"f\";\r\n"
                                               "password = \"\xC3\xA9\"; };\r\n# the end",
                                               &error);
    assert_non_null(config);
    assert_string_equal(config->mysql.login.password, "\xC3\xA9");
    config_close(config);
}

static void a_key_template_is_split_at_its_ids(void **state)
{
    (void)state;
    struct error error;
    struct config *config =
        config_open_string("my.conf",
                           SERVERS RELATION("count = { key = \"{type}:{id}\"; };"
                                            "flag = { key = \"{app}:{code}:{user}/{id}:x\"; };"),
                           &error);
    const struct relation *relation = config->model.relations.items[0];
    const struct view *flag = &relation->views[VIEW_FLAG];
    assert_string_equal(relation->views[VIEW_COUNT].prefix, "post:");
    assert_string_equal(flag->prefix, "{app}:1:");
    assert_string_equal(flag->infix, "/");
    assert_string_equal(flag->suffix, ":x");
    assert_true(flag->user_first);
    config_close(config);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_shipped_config_shows_the_defaults),
        cmocka_unit_test(an_error_names_the_file_the_line_and_the_remedy),
        cmocka_unit_test(a_servers_settings_must_fit_together),
        cmocka_unit_test(a_file_may_have_a_bom_crlf_and_no_last_line_end),
        cmocka_unit_test(a_key_template_is_split_at_its_ids),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
