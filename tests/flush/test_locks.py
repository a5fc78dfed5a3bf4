"""The application holds a lock that a batch needs."""
import contextlib

import pytest
from harness.deployment import assert_recovers, event, function
from harness.servers import until

PAIRS = {(post, 1) for post in range(1, 10)}


@contextlib.contextmanager
def holding(rig, statement):
    """Yields the id of a connection that has run the statement in an open transaction."""
    with contextlib.closing(rig.mysql_server.connect("forum")) as other, other.cursor() as cursor:
        other.begin()
        cursor.execute(statement)
        yield other.thread_id()


def stall(rig, text):
    rig.send(function("like", "post", *pair) for pair in PAIRS)
    rig.start()
    rig.logs(text)
    until(lambda: text in (rig.status("waits_for") or ""))


def test_a_locked_post_is_named_and_the_other_posts_are_let_go(rig):
    rig.store_likes(50, [1, 2])
    with holding(rig, "UPDATE post SET user_id = 7 WHERE id = 5"):
        stall(rig, "another MySQL connection has locked the row of table post with id 5")
        rig.sql("SELECT id FROM post WHERE id <> 5 AND id IN (1, 4, 6, 9) FOR UPDATE NOWAIT")
        rig.sql("SELECT * FROM post_like FOR UPDATE NOWAIT")
        assert rig.call("likes", "post", 1, 5, 50) == [[1, 1], [1, 2]]
        assert rig.status("state", "backlog") == ("running", len(PAIRS))
    assert_recovers(rig, PAIRS | {(50, 1), (50, 2)})
    assert rig.status("waits_for") is None
    rig.logs("goes on after")


def test_the_holder_of_a_row_is_named_if_the_user_may_see_it(rig):
    rig.sql("GRANT PROCESS ON *.* TO app@localhost")
    rig.sql("GRANT SELECT ON performance_schema.* TO app@localhost")
    shows_waits = not rig.mysql_server.oracle or rig.value("SELECT @@performance_schema")
    with holding(rig, "INSERT INTO post_like (post_id, user_id) VALUES (5, 1)") as holder:
        who = f"MySQL connection {holder}" if shows_waits else "another MySQL connection"
        stall(rig, f"{who} has locked table post_like")
        rig.stop()
    rig.drain()
    assert_recovers(rig, PAIRS)


def test_a_locked_table_is_named_and_the_stream_can_be_paused_meanwhile(rig):
    rig.send([event("like", "comment", 1, 1)])
    with holding(rig, "LOCK TABLES comment READ"):
        stall(rig, "has locked table comment")
        rig.cli("pause")
    rig.cli("resume")
    assert_recovers(rig, PAIRS)


@pytest.mark.parametrize("beside_a_daemon", [False, True])
def test_a_drain_and_a_command_give_up_on_a_lock(rig, beside_a_daemon):
    with holding(rig, "UPDATE post SET user_id = 7 WHERE id = 5"):
        if beside_a_daemon:
            stall(rig, "post with id 5")
        else:
            rig.send(function("like", "post", *pair) for pair in PAIRS)
        rig.configure(mysql='timeout = "3s";')
        command = ("forget", "user", 9) if beside_a_daemon else ("run", "--drain")
        assert "post with id 5" in rig.stderr_of(*command, code=3)
    rig.configure()
    rig.drain()
    assert_recovers(rig, PAIRS)


def test_ordinary_flushes_set_no_variables(rig):
    def count_sets():
        return int(rig.sql("SHOW GLOBAL STATUS LIKE 'Com_set_option'")[0][1])

    rig.configure('flush_interval = "1ms";')
    rig.start()
    before = count_sets()
    for user in range(1, 31):
        rig.send([event("like", "post", 1, user)])
        until(lambda: rig.value("SELECT COUNT(*) FROM post_like"), user)
    assert count_sets() - before < 30  # A new connection sets some.
