"""Cached rows, captchas, and the settings of all the login caches."""
import itertools
import re
import signal

import pytest
import redis
from harness import login
from harness.deployment import ROOT, STREAM, function, meanwhile
from harness.login import drop_cached, refusal, rows
from harness.servers import until

QUEUE, ABSENT = f"{STREAM}:queue:row:user", f"{STREAM}:absent:row:user"


@pytest.fixture
def rig(bare):
    return login.set_up(bare)


def user(name):
    return ["username", name, "header_url", None]


def rename(rig, id, name):
    rig.sql("UPDATE user SET username = %s WHERE id = %s", (name, id))


@pytest.mark.unpartitioned
def test_a_page_of_rows_is_one_call_and_has_only_the_named_columns(rig):
    assert rig.once("rows", "user", 2, 404, 1, 2) == [None] * 4
    rig.start()
    assert rows(rig, 2, 404, 1, 2) == [user("name2"), [], user("name1"), user("name2")]
    assert rig.once("rows", '"User"', 1, 3) == [user("name1"), None]
    assert len(rows(rig, *range(1, 501))) == 500
    assert 3200 < rig.redis.ttl(f"{STREAM}:row:user:1") <= 3600
    assert 0 < rig.redis.ttl(ABSENT) <= 10
    assert "hash-of" not in str(rig.redis.hgetall(f"{STREAM}:row:user:1"))
    assert refusal(rig, "rows", "user", *range(501)).startswith("INVALID arguments")
    assert refusal(rig, "rows", "user", 1, "2 OR 1").startswith("INVALID id")
    assert refusal(rig, "invalidate", "user", "07").startswith("INVALID id")


@pytest.mark.unpartitioned
def test_a_change_shows_after_an_invalidation_or_a_lifetime(bare):
    rig = login.set_up(bare, login.ROWS.replace("];", ']; no_ttl = "1s";'))
    rig.start()
    assert rows(rig, 1, 2, 20, 21) == [user("name1"), user("name2"), [], []]
    rig.sql("UPDATE user SET username = 'new'")
    rig.insert("user (id, username)", [(20, "late"), (21, "later")])
    assert rig.once("invalidate", "user", 1) == rig.once("invalidate", "user", 20) == 1
    assert rows(rig, 1, 2, 20) == [user("new"), user("name2"), user("late")]
    rig.expire(f"{STREAM}:row:user:2")
    assert rows(rig, 2) == [user("new")]
    until(lambda: rig.once("rows", "user", 21), [user("later")])


@pytest.mark.parametrize("then", ["nothing", "another ask", "every key goes"])
def test_a_slow_fill_cannot_put_the_old_row_back(rig, then):
    point = rig.break_at("before-row-fill")
    rig.once("rows", "user", 1, 2, 20)
    rig.start()
    point.wait()
    rename(rig, 1, "new")
    rig.insert("user (id, username)", [(20, "late")])
    rig.send([function("invalidate", "user", 1), function("invalidate", "user", 20)])
    if then == "every key goes":
        drop_cached(rig)
        rig.redis.delete(QUEUE)
    if then != "nothing":
        rig.once("rows", "user", 1, 20)
    point.release()
    assert rows(rig, 1, 2, 20) == [user("new"), user("name2"), user("late")]


@pytest.mark.unpartitioned
def test_values_are_any_bytes_and_what_is_too_long_is_left_out(bare):
    bare.sql(
        "CREATE TABLE doc (slug VARCHAR(9) PRIMARY KEY, a LONGBLOB, b TEXT, `c'` VARCHAR(9))"
        " CHARSET=utf8mb4"
    )
    every_byte, most = bytes(range(256)), b"x" * 65536
    bare.insert(
        "doc",
        [
            ("Mixed", every_byte, "", "null"),
            ("fits", most, None, ""),
            ("long", most + b"x", "名字", "long"),
            ("sum", most[2:], "abc", "ab"),
        ],
    )
    bare.set_up("""rows = { d = { table = "doc"; id = "slug"; columns = ["a", "b", "c'"]; }; };""")
    bare.start()
    bare.redis = redis.Redis(unix_socket_path=bare.redis_server.socket)
    assert rows(bare, "mixed", "fits", "long", "sum", "a\\", name="d") == [
        [b"a", every_byte, b"b", b"", b"c'", b"null"],
        [b"a", most, b"b", None, b"c'", b""],
        [b"b", "名字".encode(), b"c'", b"long"],
        [b"a", most[2:], b"c'", b"ab"],
        [],
    ]


def test_a_row_with_no_column_that_fits_is_not_taken_for_missing(bare):
    bare.sql("CREATE TABLE doc (number INT PRIMARY KEY, body MEDIUMTEXT)")
    bare.insert("doc", [(1, "x" * 65537)])
    bare.set_up('rows = { doc = { id = "number"; columns = ["body"]; }; };')
    bare.start()
    assert rows(bare, 1, 2, name="doc") == [["number", "1"], []]


@pytest.mark.unpartitioned
def test_made_up_ids_take_limited_room_and_do_not_delay_likes(rig):
    def guess(first):
        pages = range(first, first + 7000, 500)
        rig.send(function("rows", "user", *range(page, page + 500)) for page in pages)

    guess(100)
    assert rig.redis.zcard(QUEUE) == 5000
    assert rig.once("likes", "post", 7, 1) == [[None, None]]
    point = rig.break_at("before-row-fill")
    rig.start()
    point.wait()
    assert rig.once("likes", "post", 7, 1) == [[0, 0]]
    point.release()
    for first in (10000, 20000):
        until(lambda: rig.redis.zcard(QUEUE), 0)
        guess(first)
    until(lambda: rig.redis.zcard(QUEUE), 0)
    assert rig.redis.zcard(ABSENT) == 10000
    assert rig.redis.dbsize() < 20

    firsts = itertools.count(30000, 7000)
    with meanwhile(lambda: guess(next(firsts))):
        until(lambda: rig.redis.zcard(QUEUE) > 4000)
        assert [rig.call("likes", "post", 7, post) for post in range(2, 7)] == [[[0, 0]]] * 5


def test_rows_are_read_again_after_whatever_may_have_hidden_an_invalidation(rig):
    def assert_read_again(name):
        rename(rig, 1, name)
        rig.start()
        assert rows(rig, 1) == [user(name)]
        rig.stop()

    assert_read_again("first")
    rig.cli("resume")
    assert_read_again("after a restore")
    rig.redis.save()
    rig.once("invalidate", "user", 1)
    with rig.redis_server.down(signal.SIGKILL):
        pass
    assert_read_again("after a rollback of Redis")
    rig.configure(login.ROWS.replace("header_url", "password"))
    rig.start()
    assert rows(rig, 1)[0][2:] == ["password", "hash-of-password"]


def test_rows_that_were_missing_are_read_again_too(bare):
    rig = login.set_up(bare, login.ROWS.replace("];", ']; no_ttl = "1h";'))
    rig.start()
    assert rows(rig, 20) == [[]]
    rig.cli("pause")
    rig.insert("user (id, username)", [(20, "restored")])
    rig.cli("resume")
    assert rows(rig, 20) == [user("restored")]


def test_a_missing_table_delays_no_other_refill(rig):
    rig.start()
    rig.sql("RENAME TABLE user TO away")
    rig.once("rows", "user", 1)
    rig.logs("row:user is held up")
    assert rig.call("likes", "post", 7, 1) == [[0, 0]]
    assert rig.call("ticket_lookup", "unknown") == []
    rig.sql("RENAME TABLE away TO user")
    assert rows(rig, 1) == [user("name1")]


@pytest.mark.unpartitioned
def test_a_captcha_ignores_case_and_is_gone_after_one_try(rig):
    assert rig.once("captcha_store", "owner", "aB3x") == 1
    assert 59_000 < rig.redis.pttl(f"{STREAM}:captcha:owner") <= 60_000
    assert rig.once("captcha_check", "Owner", "aB3x") == 0
    assert [rig.once("captcha_check", "owner", "Ab3X") for _ in range(2)] == [1, 0]
    for wrong in ("aB3", ""):
        rig.once("captcha_store", "owner", "aB3x")
        assert [rig.once("captcha_check", "owner", text) for text in (wrong, "aB3x")] == [0, 0]
    rig.once("captcha_store", "owner", "aB3x")
    rig.expire(f"{STREAM}:captcha:owner")
    assert rig.once("captcha_check", "owner", "aB3x") == rig.once("captcha_check", "", "") == 0
    assert refusal(rig, "captcha_store", "owner", "").startswith("INVALID text")
    assert refusal(rig, "captcha_store", "o" * 65, "x").startswith("INVALID owner")
    assert set(rig.redis.keys("*")) == {
        f"{STREAM}:state",
    }  # so nothing is on its way to MySQL


def test_each_cache_is_off_until_it_is_configured(bare):
    bare.set_up()
    for setting, *call in [
        ("rows", "rows", "user", 1),
        ("rows", "invalidate", "user", 1),
        ("tickets", "ticket_issue", "t", 1, 1000),
        ("tickets", "ticket_lookup", "t"),
        ("tickets", "ticket_logout", "t"),
        ("captchas", "captcha_store", "o", "x"),
        ("captchas", "captcha_check", "o", "x"),
    ]:
        assert re.match(f"INVALID .*`{setting}`", refusal(bare, *call))
    assert bare.sql("SHOW TABLES LIKE 'login%'") == []


@pytest.mark.parametrize("name", ["likesync", "nowcoder"])
def test_the_shipped_examples_work_beside_the_applications_own_keys(bare, name):
    text = (ROOT / f"etc/{name}.conf").read_text()
    bare.sql(login.USERS.replace("password", "type INT, status INT, create_time DATE, password"))
    bare.sql("INSERT INTO user (id, username) VALUES (7, 'seven')")
    bare.set_up(text[text.index("# rows =") :].replace("#", ""))
    bare.start()
    ticket, answer = login.issue(bare)
    bare.once("captcha_store", "x", "abcd")
    assert rows(bare, 7, 8)[0][:2] == ["username", "seven"]
    bare.wait()
    assert [key for key in bare.redis.keys("*") if not key.startswith(STREAM)] == []
    drop_cached(bare)
    assert bare.call("ticket_lookup", ticket) == answer


def test_check_names_what_is_wrong_with_the_tables_and_grants(rig):
    def problems(settings=login.SETTINGS, code=1):
        rig.configure(settings)
        done = rig.run("check", code=code)
        return done.stdout + done.stderr

    assert "login_ticket" not in problems(code=0)
    assert 'conf:3: rows "u": there is no table u' in problems('rows = {u = {columns = ["a"];};};')
    assert 'no column "nick" (it has: id, ' in problems(login.ROWS.replace("username", "nick"))
    by_name = login.ROWS.replace("columns", 'id = "username"; columns')
    assert "ALTER TABLE `user` ADD KEY (`username`)" in problems(by_name, code=0)
    assert "tickets: there is no table t" in problems('tickets = { table = "t"; };')
    assert "must be CHAR, VARCHAR" in problems('tickets = { ticket = "id"; };')
    rig.sql("ALTER TABLE login_ticket ADD ip INT NOT NULL")
    assert "login_ticket.ip has no default" in problems()
    rig.sql("ALTER TABLE login_ticket DROP ip")

    rig.sql("REVOKE ALL ON forum.* FROM app@localhost")
    for (table,) in rig.sql("SHOW TABLES"):
        grant = {"user": "INSERT", "login_ticket": "SELECT"}.get(table, "ALL")
        rig.sql(f"GRANT {grant} ON forum.{table} TO app@localhost")
    found = problems()
    assert "GRANT SELECT ON `forum`.`user`" in found
    for privilege in ("INSERT", "UPDATE", "DELETE"):
        assert f"GRANT {privilege} ON `forum`.`login_ticket`" in found

    rig.sql("REVOKE INSERT ON forum.user FROM app@localhost")
    rig.sql("GRANT SELECT (id, username, header_url) ON forum.user TO app@localhost")
    rig.sql("GRANT INSERT, UPDATE, DELETE ON forum.login_ticket TO app@localhost")
    assert "GRANT" not in problems(code=0)
    rig.start()
    assert rows(rig, 1) == [user("name1")]
