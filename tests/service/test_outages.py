"""Servers that are down, frozen, full or unwilling."""
import contextlib
import random
import signal
import threading

import pytest
import redis
from harness.deployment import STREAM, event, function, traffic
from harness.servers import until


def assert_recovers(rig, pairs):
    rig.wait()
    rig.assert_likes(pairs)
    assert rig.status("dead") == 0


def test_writes_go_on_while_mysql_is_down(rig):
    rig.start()
    pairs = set()
    with rig.mysql_server.down(signal.SIGKILL):
        rig.send(traffic(random.Random(1), 1000, pairs))
        rig.reach("waiting")
        assert rig.status("state", "backlog", "dead") == ("waiting", 1000, None)
        assert "MySQL" in rig.complaint("run", "--drain", code=3)
    assert_recovers(rig, pairs)
    rig.logs("sync goes on")
    assert len(rig.log.read_text().splitlines()) < 15


def test_the_daemon_waits_for_both_servers_at_its_start(rig):
    with rig.mysql_server.down(), rig.redis_server.down():
        rig.launch()
        rig.logs("is held up")
        assert "Redis" in rig.complaint("status", code=3)
    rig.call("like", "post", 1, 1)
    assert_recovers(rig, {(1, 1)})


def test_status_answers_while_redis_is_down(rig):
    with rig.redis_server.down():
        assert rig.status("state", "backlog", "lag_ms", "dead") == ("unknown", None, None, 0)
        assert "Redis" in rig.complaint("wait", code=3)
        assert "Redis" in rig.complaint("like", "post", 1, 1, code=3)


def test_nothing_is_lost_when_a_persistent_redis_is_killed(rig):
    rig.redis_server.options += ["--appendonly", "yes", "--appendfsync", "always"]
    with rig.redis_server.down():
        pass
    rig.start()
    pairs = set()
    rig.send(traffic(random.Random(2), 5000, pairs))
    with rig.redis_server.down(signal.SIGKILL):
        pass
    assert_recovers(rig, pairs)
    assert "lost data" not in rig.log.read_text()


@pytest.mark.parametrize("trouble", ["down", "frozen"])
@pytest.mark.parametrize("server", ["redis_server", "mysql_server"])
def test_sigterm_stops_the_daemon_whatever_a_server_does(rig, server, trouble):
    rig.start()
    trap = rig.trap("before-transaction")
    rig.send([event("like", "post", 1, 1)])
    trap.wait()
    with getattr(getattr(rig, server), trouble)():
        trap.release()
        rig.stop()


@pytest.mark.parametrize("server", ["redis_server", "mysql_server"])
def test_a_frozen_server_times_out_and_the_daemon_recovers(rig, server):
    rig.configure(redis='timeout = "500ms";', mysql='timeout = "1s";')
    rig.start()
    with getattr(rig, server).frozen():
        rig.logs("sync is held up")
    rig.send([event("like", "post", 1, 1)])
    assert_recovers(rig, {(1, 1)})


def test_a_connection_that_dies_in_a_transaction_loses_nothing(rig):
    rig.start()
    trap = rig.trap("before-commit")
    rig.send([event("like", "post", 1, 1)])
    trap.wait()
    for (thread,) in rig.sql("SELECT id FROM information_schema.processlist WHERE user = 'app'"):
        rig.sql(f"KILL {thread}")
    trap.release()
    assert_recovers(rig, {(1, 1)})


def test_a_read_only_mysql_makes_no_dead_letters(rig):
    rig.start()
    with rig.mysql_global("read_only", 1):
        rig.send([event("like", "post", 1, 1)])
        rig.logs("read-only")
    assert_recovers(rig, {(1, 1)})


def test_a_view_whose_table_is_missing_holds_up_no_other(rig):
    rig.start()
    rig.sql("RENAME TABLE comment_like TO elsewhere")
    rig.once("likes", "comment", 1, 1)
    rig.logs("like:comment:flag is held up")
    assert rig.call("followers", "user", "", 9, 0, 5) == [0, []]
    rig.sql("RENAME TABLE elsewhere TO comment_like")
    assert rig.call("likes", "comment", 1, 1) == [[0, 0]]


def test_a_missing_table_makes_no_dead_letters_and_refills_go_on(rig):
    rig.start()
    rig.sql("RENAME TABLE comment_like TO elsewhere")
    rig.send([event("like", "post", 1, 1), event("like", "comment", 1, 1)])
    rig.logs("comment_like")
    assert rig.call("likes", "post", "", 2) == [[0, 0]]
    rig.sql("RENAME TABLE elsewhere TO comment_like")
    assert_recovers(rig, {(1, 1)})


@pytest.mark.parametrize(
    "name, value",
    [
        ("max_allowed_packet", 16384),
        ("wait_timeout", 1),
        ("autocommit", 0),
        ("sql_mode", "ANSI_QUOTES,ONLY_FULL_GROUP_BY"),
        ("sql_select_limit", 2),
        ("binlog_format", "STATEMENT"),
    ],
)
def test_the_servers_defaults_make_no_difference(rig, name, value):
    pairs = set()
    with rig.mysql_global(name, value):
        rig.send(traffic(random.Random(3), 8000, pairs))
        rig.drain()
        rig.send(traffic(random.Random(4), 8000, pairs))
        rig.drain()
    assert_recovers(rig, pairs)


def test_a_deadlock_is_retried(rig):
    rig.start()
    with contextlib.closing(rig.mysql_server.connect("forum")) as other, other.cursor() as cursor:
        other.begin()
        # InnoDB undoes the transaction that has written less, which must be the daemon's.
        cursor.execute("UPDATE comment SET user_id = user_id + 1")
        cursor.execute("UPDATE post SET user_id = 7 WHERE id = 2")
        with rig.redis.pipeline() as together:
            for post in (1, 2):
                together.execute_command(*event("like", "post", post, 1))
            together.execute()
        waiting = "SELECT COUNT(*) FROM information_schema.processlist WHERE info LIKE 'UPDATE `%'"
        until(lambda: rig.value(waiting), 1)
        cursor.execute("UPDATE post SET user_id = 7 WHERE id = 1")
        other.commit()
    assert_recovers(rig, {(1, 1), (2, 1)})


def test_counts_stay_exact_beside_another_writer_of_the_same_rows(bare):
    bare.set_up('batch_size = 20; flush_interval = "1ms";')
    bare.send(traffic(random.Random(5), 6000, set(), posts=2, users=10, ways=[event]))
    draining = threading.Thread(target=bare.drain)
    draining.start()
    rng = random.Random(6)
    while draining.is_alive():
        pair = (rng.randint(1, 2), rng.randint(1, 10))
        statement, sign = rng.choice(
            [
                ("INSERT IGNORE INTO post_like (post_id, user_id) VALUES (%s, %s)", 1),
                ("DELETE FROM post_like WHERE post_id = %s AND user_id = %s", -1),
            ]
        )
        with contextlib.suppress(bare.mysql.OperationalError), bare.mysql.cursor() as cursor:
            bare.mysql.begin()
            delta = sign * cursor.execute(statement, pair)
            cursor.execute(
                f"UPDATE post SET like_count = like_count + {delta} WHERE id = {pair[0]}"
            )
            bare.mysql.commit()
    assert_recovers(bare, set(bare.sql("SELECT post_id, user_id FROM post_like")))


def test_a_full_redis_refuses_writes_but_is_drained_and_freed(rig):
    pairs = set()
    rig.send(traffic(random.Random(7), 40000, pairs, users=20, ways=[event]))
    rig.redis.config_set("maxmemory", rig.redis.info("memory")["used_memory"] - 300_000)
    with pytest.raises(redis.ResponseError, match="OOM|maxmemory"):
        rig.once("like", "post", 1, 999)
    assert rig.once("likes", "post", 999, 1) == [[None, None]]
    rig.start()
    rig.wait()
    rig.assert_likes(pairs)
    until(lambda: rig.redis.xlen(STREAM) < 1000)
    rig.logs("nearly full")


def test_what_readers_ask_of_a_full_redis_does_not_pile_up(rig):
    rig.redis.config_set("maxmemory", 100_000)
    rig.start()
    until(lambda: rig.redis.hget(f"{STREAM}:state", "full"), "2")
    assert rig.call("likes", "post", 1, 1) == [[0, 0]]
    until(lambda: rig.redis.keys("*POST*"), [])


def test_functions_stop_at_the_backlog_limit_and_plain_events_pass(bare):
    bare.set_up("backlog_limit = 3;")
    for first in (1, 11):
        bare.send(function("like", "post", 1, user) for user in range(first, first + 3))
        with pytest.raises(redis.ResponseError, match="^BACKLOG"):
            bare.once("like", "post", 1, 99)
        bare.send([event("like", "post", 2, first)])
        bare.drain()
    bare.assert_likes({(1, user) for user in (1, 2, 3, 11, 12, 13)} | {(2, 1), (2, 11)})


@pytest.mark.parametrize("setting", ['retain_for = "0s";', "retain_events = 200;"])
def test_only_settled_entries_are_trimmed(bare, setting):
    bare.set_up(setting + "batch_size = 300;")
    bare.start()
    pairs = set()
    bare.send(traffic(random.Random(8), 10000, pairs))
    bare.wait()
    until(lambda: bare.redis.xlen(STREAM) <= 300)
    bare.assert_likes(pairs)
    assert bare.status("backlog", "redis_lost_at") == (0, None)
