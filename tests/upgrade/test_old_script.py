"""The script that release 0.1.0 printed is inside applications, where no daemon can update it."""
import re

import pytest
from harness import login
from harness.application import Application
from harness.deployment import STREAM, author_of, event, function
from harness.servers import until


@pytest.fixture
def script(old):
    """Makes a call's command, as `function` does."""
    digest = old.redis.script_load(old.cli("script"))
    return lambda name, *args: ("EVALSHA", digest, 1, STREAM, name, *args)


def test_alone_it_gives_no_older_answer(new, layout, script):
    new.set_up(layout + 'flush_interval = "5ms"; batch_size = 15;')
    app = Application(new, script)
    app.write(40)
    point = new.break_at("before-transaction")
    new.start()
    for _ in range(15):
        point.wait()
        app.write(15)
        app.read()
        app.delete_keys()
        until(app.read)
        app.delete_keys()
        point.advance()
    point.release()
    app.assert_stored()


def test_beside_the_functions_its_writes_count_as_plain_events(new, layout, script):
    new.set_up(layout + 'flush_interval = "5ms"; batch_size = 15;')
    new.start()
    app = Application(new, script, function)
    for _ in range(10):
        app.exact = False
        for _ in range(4):
            app.act()
        app.assert_stored()


def test_one_write_of_it_is_found_at_the_end_of_a_large_batch(new, script):
    posts = range(1, 1501)
    new.set_up(targets=len(posts))
    new.drain()
    new.send(function("like", "post", post, 1) for post in posts)
    new.send([script("like", "post", posts[-1], 2)])
    assert new.redis.keys(f"{STREAM}:overlay*")
    new.drain()
    assert new.redis.keys(f"{STREAM}:overlay*") == []
    assert new.once("likes", "post", 2, posts[-1]) == [[1, 2]]


def test_its_unlike_in_the_middle_of_a_large_settle_is_not_undone(new, script):
    new.set_up()
    new.drain()
    new.send([script("like", "post", 2, 1)])
    new.drain()
    new.send(event("like", "post", 1, user) for user in range(1, 1001))
    point = new.break_at("mid-settle")
    new.start()
    point.wait()
    point.advance()
    point.wait()  # The daemon has looked for the old overlay by now.
    new.send([script("unlike", "post", 1, 1000)])
    next_batch = new.break_at("before-transaction")
    point.release()
    next_batch.wait()
    assert new.send([script("likes", "post", 1000, 1)]) == [[[0, 999]]]
    next_batch.release()


@pytest.mark.parametrize("loss", ["DEL", "XTRIM", "XDEL"])
def test_its_overlay_is_cleared_when_the_stream_has_lost_entries(new, layout, script, loss):
    new.set_up(layout)
    app = Application(new, script)
    app.write(100)
    new.drain()
    lost = Application(new, script, function)
    lost.exact = False
    last = new.redis.xrevrange(STREAM, count=1)[0][0]
    lost.write(100)
    lost.write_crowd(300)
    entries = [id for id, _ in new.redis.xrange(STREAM, "(" + last)]
    arguments = {"DEL": [], "XTRIM": ["MAXLEN", 0], "XDEL": entries}
    new.redis.execute_command(loss, STREAM, *arguments[loss])
    assert new.redis.keys(f"{STREAM}:overlay*")
    new.start()
    app.assert_stored()


def test_each_of_its_functions_works(old, new, script):
    login.set_up(new)
    new.start()
    app, called = Application(new, script), set()

    def call(name, *args):
        called.add(name)
        return app.ask((name, *args))

    def assert_reads(expected, *args):
        until(lambda: call(*args), expected)
        assert new.call(*args) == expected

    def flip(*args):
        until(lambda: call(*args) is not None)

    for user in (1, 2, 3):
        call("like", "post", 1, user)
        call("follow", "user", 1, user)
    call("unlike", "post", 1, 1)
    call("unfollow", "user", 1, 1)
    flip("toggle", "post", 1, 2)
    call("add", "like", "post", 1, 4)
    call("remove", "follow", "user", 1, 2)
    flip("flip", "like", "post", 1, 5)
    kept, ended = login.new_ticket(), login.new_ticket()
    expiry = call("ticket_issue", kept, 7, login.HOUR)
    call("ticket_issue", ended, 7, login.HOUR)
    call("ticket_logout", ended)
    assert_reads([["username", "name1", "header_url", None]], "rows", "user", 1)
    new.sql("UPDATE user SET username = 'renamed' WHERE id = 1")
    call("invalidate", "user", 1)
    new.wait()
    new.assert_likes({(1, 3), (1, 4), (1, 5)})

    at = new.call("followers", "user", "", 1, 0, 9)[1][0][1]
    for _ in ("from the cache", "from MySQL"):
        assert_reads([[1, 3], [0, 0]], "likes", "post", 3, 1, 2)
        assert_reads([[0, 3]], "states", "like", "post", 2, 1)
        assert_reads([[1, 1]], "follows", "user", 3, 1)
        assert_reads(3, "received", author_of(1))
        assert_reads([1, [["3", at, 0]]], "followers", "user", "", 1, 0, 9)
        assert_reads([1, [["3", at, 0]]], "users", "follow", "user", "", 1, 0, 9)
        assert_reads([1, [["1", at, 1]]], "followees", "user", 3, 3, 0, 9)
        assert_reads([1, [["1", at, 1]]], "targets", "follow", "user", 3, 3, 0, 9)
        assert_reads([["username", "renamed", "header_url", None]], "rows", "user", 1)
        assert_reads(["7", expiry], "ticket_lookup", kept)
        assert_reads([], "ticket_lookup", ended)
        login.drop_cached(new)
    call("captcha_store", "ann", "x7k2")
    assert call("captcha_check", "ann", "x7k2") == 1

    assert called == set(re.findall(r"\{ name = '(\w+)', module", old.cli("script")))
    assert new.redis.keys(f"{STREAM}:overlay*") == []
