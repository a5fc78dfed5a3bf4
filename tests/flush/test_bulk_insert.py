"""A large batch's rows go in with LOAD DATA, which must store exactly what INSERT would."""
import contextlib
import datetime

import pytest
from harness.deployment import STREAM

USERS = range(1, 12_001)  # for two loads
AT_MS = 1_700_000_000_123


def loads(rig):
    return int(rig.sql("SHOW GLOBAL STATUS LIKE 'Com_load'")[0][1])


def savepoints(rig):
    """Each try of a load begins with one."""
    return int(rig.sql("SHOW GLOBAL STATUS LIKE 'Com_savepoint'")[0][1])


def append(rig, verb, kind, target):
    """One event for each of USERS, whose time is AT_MS plus the user."""
    script = """for user = 1, ARGV[5] do
        redis.call('XADD', KEYS[1], '*', 'op', ARGV[1], 'type', ARGV[2], 'id', ARGV[3],
            'user', user, 'at', ('%d'):format(ARGV[4] + user))
    end"""
    rig.redis.eval(script, 1, STREAM, verb, kind, target, AT_MS, len(USERS))


def time_of(user):
    return datetime.datetime(1970, 1, 1) + datetime.timedelta(milliseconds=AT_MS + user)


def drain_counting_loads(rig):
    before = loads(rig)
    rig.drain()
    return loads(rig) - before


@pytest.mark.parametrize("allowed", [True, False])
def test_the_rows_are_the_same_whether_or_not_the_server_allows_it(rig, allowed):
    append(rig, "follow", "user", 2**64 - 1)
    with rig.mysql_global("local_infile", allowed):
        assert drain_counting_loads(rig) == 2 * allowed
    rows = rig.sql("SELECT entity_type, entity_id, user_id, created_at FROM follow ORDER BY 3")
    assert rows == [(3, 2**64 - 1, user, time_of(user)) for user in USERS]


@pytest.mark.parametrize("unit, step_ms", [("s", 1000), ("ms", 1)])
def test_it_writes_a_status_and_a_time_that_is_a_number(bare, unit, step_ms):
    bare.sql("CREATE TABLE fan (id INT, who INT, at BIGINT, state CHAR(3), UNIQUE (id, who))")
    status = 'status = { column = "state"; on = "yes"; off = "no"; };'
    pairs = (
        f'table = "fan"; target = "id"; user = "who"; time = "at"; time_unit = "{unit}"; {status}'
    )
    view = 'by_target = { key = "fans:{id}"; };'
    bare.set_up(f'relations = ({{ verb = "follow"; type = "user"; pairs = {{{pairs}}}; {view} }});')
    append(bare, "follow", "user", 7)
    assert drain_counting_loads(bare) == 2
    expected = [(7, user, (AT_MS + user) // step_ms, "yes") for user in USERS]
    assert bare.sql("SELECT * FROM fan ORDER BY who") == expected


def trigger(body):
    return (
        "CREATE TRIGGER picky BEFORE INSERT ON post_like FOR EACH ROW"
        f" IF NEW.user_id = 11000 THEN {body}; END IF"
    )


@pytest.mark.parametrize(
    "rule",
    [
        "ALTER TABLE post_like ADD CHECK (user_id <> 11000)",
        "ALTER TABLE post_like ADD FOREIGN KEY (user_id) REFERENCES member (id)",
        trigger("SIGNAL SQLSTATE '45000'"),
        trigger("INSERT INTO member VALUES (1)"),
        trigger("INSERT INTO member VALUES (-1)"),
    ],
)
def test_a_row_that_an_insert_would_refuse_is_a_dead_letter(rig, rule):
    members = [user for user in USERS if user != 11000]
    rig.sql("CREATE TABLE member (id BIGINT UNSIGNED PRIMARY KEY)")
    rig.insert("member", [(user,) for user in members])
    rig.sql(rule)
    append(rig, "like", "post", 1)
    assert drain_counting_loads(rig) == 2
    rig.assert_likes({(1, user) for user in members})
    assert (rig.status("dead"), rig.value("SELECT COUNT(*) FROM member")) == (1, len(members))


def test_a_row_that_is_there_already_counts_once(rig):
    rig.store_likes(1, [11000])
    append(rig, "like", "post", 1)
    assert drain_counting_loads(rig) == 2
    rig.assert_likes({(1, user) for user in USERS})


def test_a_trigger_that_keeps_the_counter_counts_each_row_once(rig):
    counts = "UPDATE post SET like_count = like_count + 1 WHERE id = NEW.post_id"
    rig.sql(f"CREATE TRIGGER counts AFTER INSERT ON post_like FOR EACH ROW {counts}")
    append(rig, "like", "post", 1)
    assert drain_counting_loads(rig) > 0
    rig.assert_likes({(1, user) for user in USERS})


def test_a_load_that_the_server_no_longer_allows_becomes_an_insert(rig):
    append(rig, "like", "post", 1)
    point = rig.break_at("before-transaction")
    rig.start()
    point.wait()
    before = savepoints(rig)
    with rig.mysql_global("local_infile", False):
        point.release()
        rig.wait()
    assert savepoints(rig) == before + 1
    rig.assert_likes({(1, user) for user in USERS})


def test_a_lock_that_a_load_meets_is_reported_and_awaited(rig):
    append(rig, "like", "post", 1)
    with contextlib.closing(rig.mysql_server.connect("forum")) as application:
        application.begin()
        application.query("INSERT INTO post_like (post_id, user_id) VALUES (1, 5)")
        before = savepoints(rig)
        rig.start()
        rig.logs("has locked table post_like")
        assert savepoints(rig) == before + 1
    rig.wait()
    rig.assert_likes({(1, user) for user in USERS})
