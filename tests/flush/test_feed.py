"""The change feed has each change of a stored pair once, whatever happens to the daemon."""
import random

import pytest
from harness.deployment import STREAM, event, forget, function, traffic
from harness.feed import FEED, FeedReader, with_feed
from harness.layouts import FLAGS
from harness.permissions import ACLS, AS_DAEMON
from harness.servers import until

SETTINGS = with_feed(FLAGS)


@pytest.fixture
def rig(bare):
    bare.set_up(SETTINGS)
    return bare


def changes(rig):
    return [(c["op"], int(c["id"]), int(c["user"])) for _, c in rig.redis.xrange(FEED)]


def likes(post, users):
    return [event("like", "post", post, user) for user in users]


def store(rig, *commands):
    entries = rig.send(commands)
    rig.drain()
    return entries


def assert_feed_has(rig, pairs):
    rig.assert_likes(pairs)
    reader = FeedReader().catch_up(rig.redis)
    assert {(int(id), int(user)) for id, user in reader.pairs("like", "post")} == pairs
    assert rig.sql("SELECT * FROM likesync_feed") == []


def kill_at(rig, step):
    point = rig.break_at(step)
    rig.launch()
    point.wait()
    rig.kill()
    point.release()


def test_an_entry_has_the_events_id_and_fields(rig):
    like, follow = store(rig, event("LIKE", 1, 65, 34), event("follow", "user", 9, 34, "at", 12000))
    at = like.split("-")[0]
    assert rig.redis.xrange(FEED) == [
        (like, dict(op="like", type="post", id="65", user="34", at=at, author="1005")),
        (follow, dict(op="follow", type="user", id="9", user="34", at="12000")),
    ]
    rig.sql("DELETE FROM post WHERE id = 65")
    store(rig, event("unlike", "post", 65, 34))
    assert rig.redis.xrevrange(FEED)[0][1]["author"] == ""


def test_an_undo_has_its_own_time(rig):
    store(rig, *likes(1, [1, 2, 3]))
    unlike, _, removal = store(
        rig,
        event("unlike", "post", 1, 1),
        event("unlike", "post", 1, 2, "at", 12000),
        forget("post", 1),
    )
    times = [change["at"] for _, change in rig.redis.xrange(FEED)[3:]]
    assert times == [unlike.split("-")[0], "12000", removal.split("-")[0]]


def test_only_real_changes_are_announced(rig):
    store(rig, *likes(1, [1, 2]))
    store(
        rig,
        *likes(1, [1]) + likes(404, [1]) + [event("unlike", "post", 1, 9)],
        *[event(op, "post", 1, 3) for op in ("like", "unlike")],
        *[event(op, "post", 1, 2) for op in ("unlike", "unlike", "like", "like")],
    )
    assert changes(rig) == [("like", 1, 1), ("like", 1, 2), ("unlike", 1, 2), ("like", 1, 2)]
    rig.insert("post (id, user_id)", [(404, 1)])
    rig.cli("dead", "retry", "--all")
    rig.drain()
    assert changes(rig)[4:] == [("like", 404, 1)]


def test_the_table_is_needed_only_with_a_feed(bare):
    bare.set_up(FLAGS)
    assert bare.sql("SHOW TABLES LIKE 'likesync_feed'") == []
    bare.cli("check")
    store(bare, *likes(1, [1]))
    bare.configure(FLAGS.replace("verb =", "feed = true; verb =", 1))
    for said in bare.run("check", code=1).stdout, bare.run("run", "--drain", code=2).stderr:
        assert "likesync_feed" in said and "run `likesync init`" in said
    bare.cli("init")
    store(bare, *likes(1, [1, 2]), event("follow", "user", 1, 1))
    assert changes(bare) == [("like", 1, 2)]


@pytest.mark.parametrize("step", ["before-commit", "after-commit", "mid-feed", "mid-settle"])
def test_a_crash_loses_and_repeats_nothing(rig, step):
    pairs = set()
    rig.configure(SETTINGS + "batch_size = 900;")
    rig.send(traffic(random.Random(1), 3000, pairs, posts=10))
    kill_at(rig, step)
    kill_at(rig, step)
    rig.configure(SETTINGS + "batch_size = 700;")
    rig.drain()
    assert_feed_has(rig, pairs)


@pytest.mark.parametrize("step", ["after-commit", "mid-feed", "mid-settle"])
@pytest.mark.parametrize("restores", [False, True])
@pytest.mark.parametrize("batch_size", [450, 1000])  # A backlog's feed follows its settle.
def test_a_resume_after_a_crash_loses_and_repeats_nothing(rig, step, restores, batch_size):
    rig.configure(SETTINGS + f"batch_size = {batch_size};")
    store(rig, *likes(1, range(500)))
    dump = rig.dump()
    store(rig, *[event("unlike", "post", 1, user) for user in range(500)])
    rig.send(likes(1, range(500)))
    kill_at(rig, step)
    rig.cli("pause")
    rig.send([event("like", "post", 1, 500)])
    if restores:
        rig.load(dump)
    rig.cli("resume")
    rig.drain()
    assert_feed_has(rig, {(1, user) for user in range(501)})
    assert rig.redis.xlen(FEED) == 1501


@pytest.mark.parametrize("in_backlog", [False, True])
def test_a_half_announced_batch_is_cut_as_before_after_a_restore(rig, in_backlog):
    """The first part of the batch ends between the events that cancel each other."""
    store(rig, *likes(2, [1]))
    dump = rig.dump()
    ops = [("unlike", 1), ("like", 1), ("like", 2)]
    rig.send(event(op, "post", 2, user) for op, user in ops)
    rig.send(likes(1, range(300)) + [event("unlike", "post", 2, user) for user in (1, 2)])
    if in_backlog:
        rig.send(likes(1, [0]))
        rig.configure(SETTINGS + "batch_size = 305;")
    kill_at(rig, "mid-feed")
    rig.cli("pause")
    rig.load(dump)
    rig.configure(SETTINGS + "batch_size = 50;")
    rig.cli("resume")
    rig.drain()
    assert_feed_has(rig, {(1, user) for user in range(300)})
    assert rig.redis.xlen(FEED) == 302


def test_a_dump_with_rows_of_the_feeds_table_announces_nothing_again(rig):
    rig.send(likes(1, [1, 2]))
    kill_at(rig, "after-commit")
    dump = rig.dump()
    store(rig, event("unlike", "post", 1, 1))
    rig.cli("pause")
    rig.load(dump)
    rig.cli("resume")
    rig.sql("DELETE FROM post_like")
    rig.cli("replay", dump)
    rig.cli("reconcile", "--fix")
    assert_feed_has(rig, {(1, 2)})
    assert rig.redis.xlen(FEED) == 3


def test_a_new_epoch_may_have_lower_ids(rig):
    future = ("XADD", STREAM, "9999999999999-0", *event("like", "post", 1, 1)[3:])
    store(rig, future)
    rig.redis.delete(STREAM)
    store(rig, *likes(1, [2, 3]))
    assert_feed_has(rig, {(1, 1), (1, 2), (1, 3)})
    rig.redis.flushall()
    store(rig, *likes(1, [3, 4]))
    assert changes(rig) == [("like", 1, 4)]


@pytest.mark.unpartitioned
def test_the_application_may_delete_trim_and_consume_the_feed(rig):
    rig.send(likes(1, range(500)))
    kill_at(rig, "mid-feed")
    seen = changes(rig)
    rig.redis.delete(FEED)
    rig.redis.xgroup_create(FEED, "mail", mkstream=True)
    rig.drain()
    assert seen + changes(rig) == [("like", 1, user) for user in range(500)]
    assert len(rig.redis.xreadgroup("mail", "one", {FEED: ">"})[0][1]) == 500 - len(seen)
    rig.redis.xtrim(FEED, 0, approximate=False)
    store(rig, *likes(2, [1]))
    [(_, change)] = rig.redis.xreadgroup("mail", "one", {FEED: ">"})[0][1]
    assert change["id"] == "2"


@pytest.mark.unpartitioned
def test_a_key_of_another_type_holds_the_feed_up_until_it_is_deleted(rig):
    rig.redis.set(FEED, "mine")
    assert f"{FEED} is a string, and the change feed" in rig.run("check", code=1).stdout
    rig.send(likes(1, [1]))
    rig.launch()
    rig.logs(f"{FEED} is a string, and the change feed")
    rig.redis.delete(FEED)
    until(lambda: changes(rig), [("like", 1, 1)])
    assert FEED not in rig.cli("check")


@pytest.mark.unpartitioned
def test_feed_length_caps_the_feed_even_in_a_full_redis(rig):
    rig.redis.execute_command(*ACLS["likesync"])
    rig.configure(SETTINGS + "feed_length = 450;", redis=AS_DAEMON)
    rig.send(likes(1, range(1000)))
    rig.redis.config_set("maxmemory", 1)
    rig.drain()
    assert changes(rig) == [("like", 1, user) for user in range(550, 1000)]


def test_a_batch_fits_a_small_max_allowed_packet(rig):
    users = range(10**19, 10**19 + 3000)
    with rig.mysql_global("max_allowed_packet", 16384):
        rig.send(likes(1, users))
        kill_at(rig, "after-commit")
        rig.drain()
    assert_feed_has(rig, {(1, user) for user in users})


@pytest.mark.unpartitioned
def test_a_forget_announces_each_pair_that_it_removes(rig):
    store(rig, *likes(1, [1, 2]), *likes(2, [1, 2]))
    rig.send([forget("user", 1), forget("post", 2), function("like", "post", 3, 1)])
    kill_at(rig, "after-commit")
    rig.drain()
    assert changes(rig)[4:] == [
        ("unlike", 1, 1),
        ("unlike", 2, 1),
        ("unlike", 2, 2),
        ("like", 3, 1),
    ]
    rig.cli("resume")
    assert_feed_has(rig, {(1, 2), (3, 1)})


@pytest.mark.parametrize("later", [[], [7]])
def test_so_does_a_forget_of_several_transactions(rig, later):
    store(rig, *likes(1, range(5100)))
    store(rig, forget("post", 1), *likes(1, later))
    assert_feed_has(rig, {(1, user) for user in later})


def test_an_import_announces_nothing(bare):
    bare.redis.zadd("follower:3:9", {"1": 1700000000000})
    bare.set_up(SETTINGS)
    bare.cli("import")
    assert bare.value("SELECT COUNT(*) FROM follow") == 1
    assert changes(bare) == []


def test_a_backlog_with_invalid_forgets_is_stored_and_announced(bare):
    bare.set_up(with_feed(FLAGS) + "batch_size = 50;")
    for first in range(0, 1200, 30):
        bare.send(event("like", "post", 1, user) for user in range(first, first + 30))
        bare.send(
            [("XADD", bare.prefix_of(1) + STREAM, "*", "op", "forget", "type", "post", "id", "x")]
        )
    bare.drain()
    bare.assert_likes([(1, user) for user in range(1200)])
    assert len(FeedReader().catch_up(bare.redis).pairs("like", "post")) == 1200
