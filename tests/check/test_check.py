"""What `check` finds, and what `run` makes of it."""
import re

import pytest
from harness.deployment import STREAM, event
from harness.layouts import FLAGS, SETS
from harness.servers import RedisServer
from harness.shapes import PAIR, SHAPES, SURROGATE, TIMED, Shape


def problems(rig):
    return rig.run("check", code=1).stdout


def printed_sql(output):
    return re.findall(r"^  (.*);$", output, re.M)


def test_a_correct_deployment_has_nothing_to_report(rig):
    rig.redis.config_set("appendonly", "yes")
    rig.redis.config_set("notify-keyspace-events", "Ex")
    rig.redis.config_set("lazyfree-lazy-expire", "yes")
    rig.send([event("like", "post", 1, 1)])
    with rig.mysql_global("time_zone", "+00:00"):
        assert rig.cli("check") == "likesync can run with this config\n"


def test_every_problem_is_named_at_once(rig):
    rig.configure(FLAGS.replace('"post_id"', '"pid"').replace('"like_count"', '"likes"', 1))
    rig.sql("ALTER TABLE comment_like ENGINE=MyISAM")
    rig.sql("ALTER TABLE follow ADD source INT NOT NULL")
    rig.redis.hset("POSTID:1", "a", 1)
    rig.redis.set("REVIEWID:1", b"\xac\xed\x00\x05sr")
    rig.redis.set(b"\xac\xed\x00\x05t\x00\x0blike:user:1", 1)
    rig.redis.zadd("follower:3:1", {b"\xac\xed\x00\x05t": 1})
    found = problems(rig)
    for text in (
        'no column "pid"',
        'no column "likes"',
        "ENGINE=InnoDB",
        "insert = { source = 0; };",
        "POSTID:1 has the wrong type",
        "REVIEWID:1 holds JDK-serialized",
        "follower:3:1 holds JDK-serialized",
        'like:user:1" is JDK-serialized',
    ):
        assert len(re.findall(f"^problem: .*{re.escape(text)}", found, re.M)) == 1, text


def test_before_init_it_says_so(bare):
    assert "run `likesync init`" in problems(bare)


@pytest.mark.parametrize("server", ["redis_server", "mysql_server"])
def test_with_one_server_down_the_other_is_still_checked(rig, server):
    rig.sql("DROP TABLE follow")
    with getattr(rig, server).down():
        found = rig.run("check", code=3).stdout
    assert ("no table follow" if server == "redis_server" else "appendonly") in found


def test_the_printed_grants_are_all_that_is_needed(rig):
    rig.sql("REVOKE ALL ON forum.* FROM app@localhost")
    rig.sql("GRANT SELECT ON forum.* TO app@localhost")
    grants = re.findall(r"run (GRANT .*)", problems(rig))
    assert "GRANT DELETE ON `forum`.`post_like` TO 'app'@'localhost'" in grants
    rig.launch()
    rig.logs("may not UPDATE post:")
    rig.stop()
    for grant in grants:
        rig.sql(grant)
    rig.cli("check")
    rig.send(event(op, "post", post, 1) for op, post in [("like", 1), ("like", 4040)])
    rig.drain()
    rig.assert_likes({(1, 1)})


@pytest.mark.parametrize(
    "name", ["duplicates and nullable columns", "no key at all", "status with duplicates"]
)
def test_the_printed_sql_cleans_a_table_and_adds_its_key(bare, name):
    shape = SHAPES[name]
    shape.set_up(bare)
    bare.insert("post_like (post_id, user_id, created_at)", [(3, 3, "2001-01-01")] * 3)
    if "status" in name:
        bare.sql("UPDATE post_like SET status = 1 ORDER BY id DESC LIMIT 1")
    pairs = set(bare.sql(shape.likes))
    for statement in printed_sql(bare.cli("check")):
        bare.sql(statement)
    assert "unique key" not in bare.cli("check")
    assert sorted(bare.sql(shape.likes)) == sorted(pairs)


@pytest.mark.parametrize(
    "columns, bookmark",
    [
        ("saved INT DEFAULT 0", "saved = 1"),
        ("saved DATETIME", "saved = '2001-01-01'"),
        ("x INT", "liked = 2"),
    ],
)
def test_the_printed_sql_keeps_a_bookmark_in_a_shared_row(bare, columns, bookmark):
    table = f"post_like ({SURROGATE}, {PAIR}, liked INT, {columns}, edited DATETIME DEFAULT NOW())"
    Shape(table, TIMED + ' status = { column = "liked"; };').set_up(bare)
    rows = [(1, 1, liked, f"200{n}-01-01") for n, liked in enumerate([0, 1, 1, 0])]
    bare.insert("post_like (post_id, user_id, liked, edited)", rows)
    bare.sql(f"UPDATE post_like SET {bookmark} WHERE id = 1")
    bare.sql(printed_sql(bare.cli("check"))[0])
    assert bare.sql("SELECT id FROM post_like ORDER BY id") == [(1,), (2,)]


@pytest.mark.parametrize(
    "key, text",
    [
        ("UNIQUE (post_id, user_id)", "lacks kind"),
        ("PRIMARY KEY (post_id, user_id)", "lacks kind"),
        ("UNIQUE (kind, user_id)", "lacks post_id"),
        ("UNIQUE (post_id, kind, user_id, liked)", "includes the status liked"),
    ],
)
def test_a_unique_key_that_would_refuse_events_is_a_problem_with_a_remedy(bare, key, text):
    pairs = TIMED + ' where = { kind = 1; }; status = { column = "liked"; };'
    Shape(f"post_like ({PAIR}, kind INT NOT NULL, liked INT, {key})", pairs).set_up(bare)
    found = problems(bare)
    assert re.search(f"^problem: .*{text}", found, re.M)
    for statement in printed_sql(found):
        bare.sql(statement)
    assert "unique key" not in bare.cli("check")


def test_a_string_that_is_not_utf8_is_named_with_its_line(rig):
    rig.sql("ALTER USER app@localhost IDENTIFIED BY 'sécret'")
    text = rig.config.read_text().replace("secret", "sécret")
    rig.config.write_bytes(("# café\n" + text).encode("cp1252"))
    assert "likesync.conf:3: password is not UTF-8" in rig.stderr_of("check", code=2)
    rig.config.write_bytes("# café\n".encode("cp1252") + text.encode())
    rig.cli("check")


@pytest.mark.parametrize(
    "shape, warning",
    [
        (SHAPES["triggers"], "post_like has triggers"),
        (
            SHAPES["nullable unsigned counter and edit time"],
            "ALTER TABLE `post` ADD KEY (`user_id`)",
        ),
        (
            Shape(f"post_like ({SURROGATE}, {PAIR}, UNIQUE (user_id, post_id))"),
            "no index on post_id",
        ),
        (Shape(after=("INSERT INTO post_like VALUES (1, -1, NULL)",)), "holds -1, which no event"),
        (Shape(server_zone="+08:00"), 'time_zone = "+08:00";'),
    ],
)
def test_a_table_that_works_but_could_be_better_gets_a_warning(bare, shape, warning):
    with bare.mysql_global("time_zone", shape.server_zone):
        shape.set_up(bare)
        assert warning in bare.cli("check")


def test_redis_settings_get_warnings_and_the_daemon_runs(rig):
    rig.redis.config_set("maxmemory-policy", "allkeys-lru")
    found = rig.cli("check")
    for text in ("can evict the stream", "appendonly yes", "notify-keyspace-events Ex"):
        assert text in found
    rig.start()
    rig.logs("can evict the stream")


@pytest.mark.parametrize(
    "options, code, text",
    [
        (["--rename-command", "CONFIG", ""], 0, "forbids CONFIG"),
        (["--cluster-enabled", "yes", "--cluster-port", "0"], 1, "cluster mode"),
    ],
)
def test_other_kinds_of_redis(rig, options, code, text):
    with RedisServer(*options) as other:
        rig.config.write_text(rig.config.read_text().replace(rig.redis_server.socket, other.socket))
        assert text in rig.run("check", code=code).stdout
        assert text in rig.stderr_of("run", "--drain", code=2 * code)


def test_a_wrong_stream_name_is_named_by_check_and_by_the_log(bare):
    bare.set_up(SETS + 'stream = "likes";')
    bare.send([event("like", "post", 1, 1)])
    assert f"the stream {STREAM} has events that no daemon reads" in problems(bare)
    assert STREAM in bare.run("run", "--drain").stderr


def test_a_read_only_mysql_is_a_problem_and_no_command_waits_for_it(rig):
    with rig.mysql_global("read_only", 1):
        assert "read-only" in problems(rig)
        assert "read-only" in rig.stderr_of("warm", code=3)
