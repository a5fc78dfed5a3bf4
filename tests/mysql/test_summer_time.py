"""A server whose time zone has summer time."""
import contextlib
import itertools
import time

import pytest
from harness.deployment import event
from harness.servers import until
from harness.shapes import KEYED, PAIR, TIMED, Shape, with_time

HOUR, MONTH = 3600, 30 * 86400
WINTER, SUMMER = 0, 1
ZONE_IDS = itertools.count(90000)  # The server caches a zone, so each is used once.


@contextlib.contextmanager
def zone(rig, *changes, winter=HOUR):
    """Puts the server in a new zone, which changes to each (epoch seconds, season) in turn."""
    number = next(ZONE_IDS)
    name = f"Test/Zone{number}"
    rig.insert("mysql.time_zone", [(number, "N")])
    rig.insert("mysql.time_zone_name", [(name, number)])
    seasons = [(number, WINTER, winter, 0, "W"), (number, SUMMER, winter + HOUR, 1, "S")]
    rig.insert("mysql.time_zone_transition_type", seasons)
    rig.insert("mysql.time_zone_transition", [(number, *at) for at in ((0, WINTER), *changes)])
    with rig.mysql_global("time_zone", name):
        yield name


def now():
    return int(time.time())


def like_at(user, seconds):
    return event("like", "post", 1, user, "at", seconds * 1000)


def test_a_suggested_config_follows_the_zone_even_in_a_winter_at_utc(bare):
    summer = 1_690_000_000  # 2023-07-22 04:26:40 UTC
    changes = (summer - MONTH, SUMMER), (summer + MONTH, WINTER), (now() + MONTH, SUMMER)
    bare.sql("CREATE TABLE likes (user_id INT, post_id INT, created_at DATETIME)")
    with zone(bare, *changes, winter=0):
        bare.configure(bare.cli("init", "--suggest"))
        bare.cli("init")
        bare.send([like_at(1, summer), like_at(2, summer + 2 * MONTH)])
        bare.drain()
    assert bare.sql("SELECT HOUR(created_at) FROM likes ORDER BY user_id") == [(5,), (4,)]


def test_a_session_that_outlasts_the_change_writes_the_new_local_time(bare):
    shape = Shape(
        f"post_like ({PAIR}, noted DATETIME DEFAULT NOW(), gone DATETIME, {KEYED})",
        TIMED + ' status = { column = "gone"; };',
    )
    shape.set_up(bare)
    change = now() + 3
    with zone(bare, (change, SUMMER)):
        bare.start()
        while time.time() < change + 0.1:  # The traffic keeps the session open.
            bare.send([event("like", "post", 1, 1)])
            bare.wait()
        bare.send([event("unlike", "post", 1, 1), event("like", "post", 1, 2)])
        bare.wait()
    ahead = "ROUND(TIMESTAMPDIFF(MINUTE, UTC_TIMESTAMP(), COALESCE(gone, noted)) / 60)"
    assert bare.sql(f"SELECT {ahead} FROM post_like") == [(2,), (2,)]


def test_a_time_as_status_is_in_the_configured_zone(bare):
    pairs = TIMED + ' time_zone = "+08:00"; status = { column = "gone"; };'
    Shape(f"post_like ({PAIR}, gone DATETIME, {KEYED})", pairs).set_up(bare)
    for op in ("like", "unlike"):
        bare.send([event(op, "post", 1, 1)])
        bare.drain()
    assert (
        bare.value("SELECT ROUND(TIMESTAMPDIFF(MINUTE, created_at, gone) / 60) FROM post_like") == 0
    )


@pytest.mark.parametrize("column", ["DATETIME", "TIMESTAMP NULL"])
def test_reconcile_accepts_both_passes_of_the_repeated_hour(bare, column):
    autumn = now() - MONTH
    times = {"1": autumn - HOUR // 2, "2": autumn + HOUR // 2}
    with zone(bare, (autumn - MONTH, SUMMER), (autumn, WINTER)) as name:
        shape = with_time(column, f'time_zone = "{name}";' * (column == "DATETIME"), "")
        shape.set_up(bare)
        bare.configure(shape.settings("sets").replace('{id}"; };', '{id}"; sorted = true; };', 1))
        bare.start()
        bare.call("users", "like", "post", "", 1, 0, 5)
        bare.send(like_at(user, at) for user, at in times.items())
        bare.wait()
        scores = dict(bare.redis.zrange("like:entity:1:1", 0, -1, withscores=True))
        assert scores == {user: at * 1000 for user, at in times.items()}
        assert bare.json("reconcile")["differences"] == 0
        bare.redis.zincrby("like:entity:1:1", HOUR * 1000, "2")
        assert "another time" in bare.run("reconcile", code=1).stdout


def test_import_restores_first_times_in_both_passes_of_the_repeated_hour(bare):
    autumn, first = now() - MONTH, 1_600_000_000
    with zone(bare, (autumn - MONTH, SUMMER), (autumn, WINTER)) as name:
        shape = with_time("DATETIME", f'time_zone = "{name}";', "")
        shape.set_up(bare)
        bare.configure(shape.settings("sets").replace('{id}"; };', '{id}"; sorted = true; };', 1))
        bare.redis.zadd("like:entity:1:1", {1: first * 1000, 2: first * 1000})
        bare.send([like_at(1, autumn - HOUR // 2), like_at(2, autumn + HOUR // 2)])
        bare.drain()
        bare.cli("import")
    stored = "TIMESTAMPDIFF(SECOND, '1970-01-01', created_at)"
    assert bare.sql(f"SELECT {stored} FROM post_like") == [(first + HOUR,)] * 2


def test_cached_rows_and_tickets_use_the_offset_of_their_own_date(bare):
    expiry = now() + 2 * MONTH
    with zone(bare, (now() + MONTH, SUMMER)) as name:
        bare.sql("CREATE TABLE user (id INT PRIMARY KEY, paid_until TIMESTAMP NULL)")
        bare.sql("INSERT INTO user VALUES (7, FROM_UNIXTIME(%s))", [expiry])
        bare.set_up(
            f'rows = {{ user = {{ columns = ["paid_until"]; }}; }};'
            f' tickets = {{ time_zone = "{name}"; }};'
        )
        bare.start()
        local = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(expiry + 2 * HOUR))
        until(lambda: bare.call("rows", "user", 7), [["paid_until", local]])
        bare.call("ticket_issue", "t", 7, 2 * MONTH * 1000)
        bare.wait()
        ahead = "ROUND(TIMESTAMPDIFF(MINUTE, UTC_TIMESTAMP(), expired) / 60)"
        assert bare.value(f"SELECT {ahead} FROM login_ticket") == 2 * MONTH // HOUR + 2


def test_check_advises_the_zones_name_and_not_its_offset(bare):
    with zone(bare, (now() + MONTH, SUMMER)) as name:
        with_time("DATETIME", "", "").set_up(bare)
        for written, advised in ((None, True), ("+01:00", True), ("+00:00", False), (name, False)):
            setting = f'time_zone = "{written}";' if written else ""
            bare.configure(with_time("DATETIME", setting, "").settings())
            lines = [line for line in bare.cli("check").splitlines() if "post_like.created" in line]
            assert [f'time_zone = "{name}";' in line for line in lines] == [True] * advised
