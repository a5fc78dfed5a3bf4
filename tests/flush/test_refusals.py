"""A refusal of one event makes a dead letter. A refusal of every event stalls the stream."""
import time

import pytest
from harness import login
from harness.deployment import assert_recovers, event, function
from harness.servers import until

EVERYONE = {(post, user) for post in (1, 2, 3) for user in range(1, 11)}


def refuse(rig, moment, table, condition, number=1001, state="45000"):
    rig.sql(
        f"CREATE TRIGGER refuse BEFORE {moment} ON {table} FOR EACH ROW IF {condition} THEN"
        f" SIGNAL SQLSTATE '{state}' SET MYSQL_ERRNO = {number}, MESSAGE_TEXT = 'not now'; END IF"
    )


def send(rig, op, pairs):
    rig.send(event(op, "post", *pair) for pair in sorted(pairs))


def assert_stalls(rig, *words):
    until(lambda: rig.status("waits_for") is not None)
    rig.logs("held up")
    for word in words:
        assert word in rig.status("waits_for") and word in rig.log.read_text()
    assert rig.status("dead") == 0


def partition_by_time(rig, end):
    rig.sql(
        "ALTER TABLE post_like DROP PRIMARY KEY, ADD PRIMARY KEY (post_id, user_id, created_at)"
    )
    rig.sql(
        "ALTER TABLE post_like PARTITION BY RANGE COLUMNS (created_at)"
        f" (PARTITION first VALUES LESS THAN ('{end}'))"
    )


@pytest.mark.parametrize(
    "batch_size, error", [(1, (1001, "45000")), (1000, (1001, "P0001")), (1000, (5001, "45000"))]
)
def test_banned_users_make_dead_letters_once_a_later_like_succeeds(bare, batch_size, error):
    bare.set_up(f"batch_size = {batch_size};")
    refuse(bare, "INSERT", "post_like", "NEW.user_id > 100", *error)
    bare.send(event("like", "post", 1, user) for user in (1, 101, 102, 103, 2))
    bare.drain()
    bare.assert_likes({(1, 1), (1, 2)})
    assert ["not now" in letter["reason"] for letter in bare.json("dead", "list")] == [True] * 3


def test_a_stall_is_found_without_trying_every_event_of_a_large_batch(rig):
    rig.sql("CREATE TABLE tried (user_id INT PRIMARY KEY) ENGINE = MEMORY")
    rig.sql(
        "CREATE TRIGGER refuse BEFORE INSERT ON post_like FOR EACH ROW BEGIN"
        " REPLACE tried VALUES (NEW.user_id); SIGNAL SQLSTATE '45000'; END"
    )
    pairs = {(1, user) for user in range(1, 5001)}
    send(rig, "like", pairs)
    point = rig.break_at("before-transaction")
    rig.launch()
    for _ in range(3):
        point.wait()
        point.advance()
    point.wait()
    assert 0 < rig.value("SELECT COUNT(*) FROM tried") < 1000
    rig.sql("DROP TRIGGER refuse")
    point.release()
    assert_recovers(rig, pairs)


def test_many_refusals_among_good_events_become_dead_letters(rig):
    refuse(rig, "INSERT", "post_like", "NEW.user_id % 2")
    send(rig, "like", {(1, user) for user in range(1, 1201)})
    rig.drain()
    rig.assert_likes({(1, user) for user in range(2, 1201, 2)})
    assert rig.status("dead") == 600


def test_one_banned_user_does_not_stall_a_quiet_stream(rig):
    refuse(rig, "INSERT", "post_like", "NEW.user_id = 9")
    rig.send([*(event("like", "post", post, 9) for post in (1, 2)), event("like", "comment", 1, 1)])
    rig.drain()
    assert rig.value("SELECT COUNT(*) FROM comment_like") == 1
    assert ["not now" in letter["reason"] for letter in rig.json("dead", "list")] == [True] * 2


def test_refused_users_wait_for_a_like_that_succeeds_behind_their_batch(bare):
    bare.set_up("batch_size = 2;")
    refuse(bare, "INSERT", "post_like", "NEW.user_id > 100")
    send(bare, "like", [(1, 101), (1, 102)])
    bare.send(event("like", "comment", 1, user) for user in range(5))
    bare.launch()
    assert_stalls(bare, '"like post"', "not now")
    send(bare, "like", [(1, 1)])
    bare.wait()
    bare.assert_likes({(1, 1)})
    assert bare.status("dead", "waits_for") == (2, None)


@pytest.mark.parametrize(
    "op, moment, table",
    [
        ("like", "INSERT", "post_like"),
        ("unlike", "DELETE", "post_like"),
        ("like", "UPDATE", "post"),
    ],
)
def test_a_trigger_that_refuses_everyone_stalls_while_other_writes_work(rig, op, moment, table):
    if op == "unlike":
        send(rig, "like", EVERYONE)
        rig.drain()
    refuse(rig, moment, table, "TRUE")
    send(rig, op, EVERYONE)
    rig.send([event("like", "comment", 1, 1), event("like", "post", 9, 1)])
    rig.launch()
    assert_stalls(rig, f'"{op} post"', "not now")
    rig.sql("DROP TRIGGER refuse")
    assert_recovers(rig, (EVERYONE if op == "like" else set()) | {(9, 1)})


def test_a_trigger_that_refuses_everyones_tickets_stalls(bare):
    rig = login.set_up(bare, login.SETTINGS)
    refuse(rig, "INSERT", "login_ticket", "TRUE")
    for user in (1, 2):
        rig.once("ticket_issue", f"SECRET{user}", user, 3600_000)
    rig.launch()
    assert_stalls(rig, "login_ticket", "error 1001")
    assert "SECRET" not in rig.log.read_text() + rig.cli("status")
    rig.sql("DROP TRIGGER refuse")
    rig.wait()
    assert rig.value("SELECT COUNT(*) FROM login_ticket") == 2


def test_refusals_in_a_row_add_up_over_batches(bare):
    bare.set_up("batch_size = 5;")
    bare.sql("ALTER TABLE post_like ADD CHECK (user_id = 0)")
    send(bare, "like", EVERYONE)
    assert "Several users are refused" in bare.stderr_of("run", "--drain", code=3)
    assert bare.status("dead", "backlog") == (15, 15)


def test_a_missing_partition_stalls_even_if_an_older_one_takes_later_events(rig):
    partition_by_time(rig, "2021-01-01")
    rig.send([function("like", "post", 1, 1), event("like", "post", 1, 2, "at", 1600000000000)])
    rig.launch()
    assert_stalls(rig, "add the partition")
    rig.sql("ALTER TABLE post_like ADD PARTITION (PARTITION rest VALUES LESS THAN (MAXVALUE))")
    assert_recovers(rig, {(1, 1), (1, 2)})


def test_a_time_beyond_all_partitions_is_the_events_own_fault(rig):
    year = time.gmtime().tm_year
    partition_by_time(rig, f"{year + 2}-01-01")
    rig.send([event("like", "post", 1, 1, "at", (int(time.time()) + 4 * 365 * 86400) * 1000)])
    rig.drain()
    assert rig.status("dead") == 1
