"""Keys from before likesync, in the layouts that it then takes over."""
import json
import random
import signal

import pytest
from harness.deployment import STREAM, event, function, meanwhile
from harness.layouts import SETS
from harness.servers import until
from harness.shapes import EPOCH_MS

JDK = b"\xac\xed\x00\x05t\x00"


def test_flags_and_counts_are_adopted(rig):
    rig.store_likes(4, [1])
    rig.sql("UPDATE post SET like_count = 40 WHERE id = 5")
    rig.redis.mset({f"POST_USERID:{post}-{user}": 1 for post in (1, 2, 4, 5) for user in (1, 2)})
    rig.redis.mset({"POST_USERID:1-3": 0, "POSTID:1": 1, "POSTID:2": 500, "POSTID:3": 7})
    before = rig.redis.dbsize()
    assert rig.json("import", "--dry-run")["imported"] == 7
    assert rig.redis.dbsize() == before

    for imported in (7, 0):
        assert rig.json("import")["imported"] == imported
        assert rig.value("SELECT COUNT(*) FROM post_like") == 8
        counters = rig.sql("SELECT id, like_count FROM post WHERE like_count")
        assert counters == [(1, 2), (2, 500), (3, 7), (4, 2), (5, 40)]


def test_sets_and_follows_are_adopted_with_their_times(bare):
    bare.set_up(SETS)
    bare.sql("UPDATE post SET like_count = 3 WHERE id = 1")  # kept by the application so far
    bare.redis.sadd("like:entity:1:1", 1, 2, 3)
    bare.redis.zadd("follower:3:9", {1: 1700000000001, 2: 1700000000002})
    bare.redis.zadd("followee:1:3", {9: 1700000000000, 8: 1700000000008})
    assert bare.json("import", "--dry-run")["imported"] == 6
    assert "Imported 6 of the 7 pairs in 3 keys" in bare.cli("import")
    bare.assert_likes({(1, 1), (1, 2), (1, 3)})
    assert bare.sql(f"SELECT entity_id, user_id, {EPOCH_MS} % 10 FROM follow ORDER BY 1, 2") == [
        (8, 1, 8),
        (9, 1, 1),
        (9, 2, 2),
    ]
    bare.cli("warm")
    assert bare.redis.ttl("like:entity:1:1") > 0
    assert bare.cli("reconcile") == ""


def test_keys_that_are_written_after_the_daemons_first_start_are_adopted_too(bare):
    bare.set_up(SETS + 'flush_interval = "1ms";')
    bare.start()
    bare.redis.sadd("like:entity:1:1", *range(20000))
    bare.redis.set("REVIEWID:1", 500, ex=600)
    bare.redis.mset({f"REVIEW_USERID:1-{user}": 1 for user in range(3)})
    bare.cli("import")
    bare.assert_likes({(1, user) for user in range(20000)})
    assert bare.value("SELECT like_count FROM comment WHERE id = 1") == 500


@pytest.mark.parametrize("command", [["run", "--drain"], ["import"]])
def test_a_start_in_the_wrong_database_adopts_nothing_in_the_right_one(bare, command):
    bare.set_up(SETS)
    bare.cli(*command)
    bare.redis = bare.redis_server.connect(db=11)
    bare.redis.sadd("like:entity:1:1", 1, 2, 3)
    bare.configure(SETS, redis="db = 11;")
    bare.start()
    bare.send([event("like", "post", 1, 4)])
    bare.wait()
    assert (bare.redis.scard("like:entity:1:1"), bare.redis.ttl("like:entity:1:1")) == (4, -1)
    bare.cli("import")
    bare.assert_likes({(1, user) for user in (1, 2, 3, 4)})


def test_likesyncs_own_keys_await_no_import_when_only_its_state_is_lost(rig):
    rig.send([event("like", "post", 1, 1)])
    rig.drain()
    rig.redis.set("POSTID:1", 9, keepttl=True)
    rig.redis.delete(STREAM + ":state")
    rig.drain()
    assert rig.redis.get("POSTID:1") == "1"
    assert "likesync import" not in rig.cli("check")


def test_an_imported_relation_awaits_no_second_import_after_a_loss_of_redis(bare):
    bare.set_up(SETS)
    bare.redis.sadd("like:entity:1:1", 1, 2, 3)
    bare.cli("import")
    bare.cli("import")
    bare.redis.flushall()
    bare.redis.sadd("like:entity:1:1", 3)
    bare.cli("warm")
    assert bare.redis.smembers("like:entity:1:1") == {"1", "2", "3"}


def test_no_counter_is_lowered(bare, layout):
    bare.set_up(layout)
    bare.sql("UPDATE post SET like_count = 500 WHERE id = 1")
    if layout == SETS:
        bare.redis.sadd("like:entity:1:1", 1, 2)
    else:
        bare.redis.mset({"POSTID:1": 3, "POST_USERID:1-1": 1, "POST_USERID:1-2": 1})
    assert bare.json("import")["imported"] == 2
    assert bare.value("SELECT like_count FROM post WHERE id = 1") == 500
    assert "500" in bare.run("reconcile", code=1).stdout


@pytest.mark.parametrize("way", [event, function])
def test_a_follow_that_is_repeated_before_the_import_keeps_its_first_time(rig, way):
    first = 1600000000000
    rig.redis.zadd("follower:3:9", {1: first, 2: first, 3: first})
    rig.redis.zadd("followee:1:3", {9: first - 1, 8: first})
    rig.insert("follow (entity_type, entity_id, user_id, created_at)", [(3, 9, 3, "2021-01-01")])
    rig.send(way("follow", "user", *pair) for pair in [(9, 1), (8, 1), (9, 3)])
    rig.send([way("unfollow", "user", 9, 2), way("follow", "user", 9, 2)])
    rig.cli("import")
    rows = rig.sql(f"SELECT entity_id, user_id, {EPOCH_MS} FROM follow")
    times = {(id, user): at for id, user, at in rows}
    assert times.pop((9, 2)) > 1700000000000
    assert times == {(9, 1): first, (8, 1): first, (9, 3): 1609459200000}


def test_what_is_skipped_is_reported_and_stays(bare):
    bare.set_up(SETS)
    bare.redis.sadd("like:entity:1:1", 1, "abc")
    bare.redis.sadd("like:entity:1:4040", 1, 2)
    bare.redis.sadd("like:entity:1:x", 1)
    bare.redis.sadd(JDK + b"\x0flike:entity:1:2", 1)
    bare.redis.set("like:entity:1:3", 1)
    bare.redis.zadd("follower:3:9", {1: -5})
    bare.redis.set("REVIEWID:1", "many")
    assert json.loads(bare.run("import", "--json", code=1).stdout)["skipped"] == {
        "no_target": 2,
        "bad_key": 1,
        "serialized_key": 1,
        "wrong_type": 1,
        "bad_member": 1,
        "bad_time": 1,
        "bad_count": 1,
    }
    assert "no valid id, as in like:entity:1:1" in bare.run("import", code=1).stdout
    bare.cli("warm")
    bare.cli("reconcile", "--fix", "--force")
    bare.assert_likes({(1, 1)})
    assert bare.redis.scard("like:entity:1:1") == bare.redis.scard("like:entity:1:4040") == 2
    assert bare.redis.zcard("follower:3:9") == 1
    assert bare.redis.mget("like:entity:1:3", "REVIEWID:1") == ["1", "many"]

    bare.cli("import", "--accept-skipped")
    bare.cli("reconcile", "--fix")
    assert bare.redis.smembers("like:entity:1:1") == {"1"}
    assert not bare.redis.exists("like:entity:1:4040", "follower:3:9")


def test_a_misnamed_table_of_targets_leaves_only_its_relation_awaiting_an_import(bare):
    bare.set_up(SETS)
    bare.redis.sadd("like:entity:1:1", 1, 2, 3)
    bare.redis.zadd("follower:3:9", {1: 1700000000001})
    bare.configure(SETS.replace('table = "post";', 'table = "posts";'))
    bare.cli("init")
    bare.start()
    done = bare.run("import", code=1)
    assert "post 1, which table posts lacks" in done.stdout
    assert "stays in Redis: like:post. " in done.stderr and "--accept-skipped" in done.stderr
    assert bare.call("likes", "post", 1, 1) == [[1, 3]]
    bare.stop()
    bare.configure(SETS)
    bare.cli("import")
    bare.assert_likes({(1, 1), (1, 2), (1, 3)})


def test_a_count_of_0_for_no_target_needs_no_import(rig):
    rig.redis.set("POSTID:4040", 0)
    assert rig.json("import")["skipped"] == {}
    rig.redis.set("POSTID:4040", 5)
    assert "post 4040" in rig.run("import", code=1).stdout


def refuse_user_2(rig, layout):
    rig.set_up(layout)
    rig.sql("ALTER TABLE post_like ADD CONSTRAINT no_2 CHECK (user_id <> 2)")
    if layout == SETS:
        rig.redis.sadd("like:entity:1:1", 1, 2)
    else:
        rig.redis.mset({"POST_USERID:1-1": 1, "POST_USERID:1-2": 1})


def test_a_relation_still_awaits_an_import_whose_events_were_refused(bare, layout):
    refuse_user_2(bare, layout)
    done = bare.run("import", code=1)
    assert "dead list" in done.stdout and "stays in Redis: like:post. " in done.stderr
    assert "like:post may have keys" in bare.cli("check")
    assert bare.redis.sismember("like:entity:1:1", 2) or bare.redis.exists("POST_USERID:1-2")
    bare.sql("ALTER TABLE post_like DROP CONSTRAINT no_2")
    bare.cli("import")
    bare.assert_likes({(1, 1), (1, 2)})


@pytest.mark.parametrize("way", [event, function])
@pytest.mark.parametrize("flushed", [False, True])
def test_a_count_that_awaits_an_import_follows_both_ways_of_writing(rig, way, flushed):
    rig.redis.mset({"POSTID:1": 500, "POST_USERID:1-1": 1, "POST_USERID:1-2": 1})
    rig.send(way("like", "post", 1, user) for user in (1, 7, 8, 9, 9))
    rig.send([way("unlike", "post", 1, 2), event("unlike", "post", 1, 8)])
    if flushed:
        rig.drain()
        assert (rig.redis.get("POSTID:1"), rig.redis.ttl("POSTID:1")) == ("501", -1)
    rig.cli("import")
    assert rig.value("SELECT like_count FROM post WHERE id = 1") == 501


def test_serialized_members_keep_their_relation_protected(bare):
    bare.set_up(SETS)
    bare.redis.sadd("like:entity:1:1", JDK + b"\x017", 5)
    assert "stays in Redis: like:post" in bare.stderr_of("import", code=1)
    bare.cli("warm")
    assert (bare.redis.scard("like:entity:1:1"), bare.redis.ttl("like:entity:1:1")) == (2, -1)


def test_until_the_import_old_keys_follow_writes_and_are_never_replaced(bare, layout):
    bare.set_up(layout)
    old = ["like:entity:1:1"] if layout == SETS else ["POSTID:1", "POST_USERID:1-1"]
    if layout == SETS:
        bare.redis.sadd(old[0], 1, 2, 3)
    else:
        bare.redis.mset({"POSTID:1": 3, **{f"POST_USERID:1-{user}": 1 for user in (1, 2, 3)}})
    bare.store_likes(2, [7])
    bare.start()
    bare.send([function("like", "post", 1, user) for user in (1, 4, 5)])
    bare.send([function("unlike", "post", 1, 2), event("like", "post", 2, 8)])
    bare.cli("warm")
    bare.cli("reconcile", "--fix", "--force")
    bare.redis.delete(STREAM + ":state")  # A loss, after which every key is read again.
    bare.wait()
    bare.logs("the cache is refreshed")
    assert [bare.redis.ttl(key) for key in old] == [-1] * len(old)
    assert bare.call("likes", "post", 3, 1, 2) == [[1, 4], [0, 2]]
    bare.cli("import")
    bare.assert_likes({(1, 1), (1, 3), (1, 4), (1, 5), (2, 7), (2, 8)})


@pytest.mark.parametrize("way", [event, function])
def test_an_import_under_traffic_brings_back_no_unlike_and_can_be_interrupted(bare, way):
    bare.set_up(SETS)
    pairs, rng = {(post, user) for post in range(1, 31) for user in range(1500)}, random.Random(1)
    for post in range(1, 31):
        bare.redis.sadd(f"like:entity:1:{post}", *range(1500))
    bare.start()

    def click():
        pair, likes = (rng.randint(1, 30), rng.randrange(1600)), rng.random() < 0.2
        bare.send([way("like" if likes else "unlike", "post", *pair)])
        (pairs.add if likes else pairs.discard)(pair)

    with meanwhile(click):
        with bare.background("import") as first:
            until(lambda: bare.value("SELECT COUNT(*) > 1000 FROM post_like"), 1)
            first.send_signal(signal.SIGINT)
        assert first.returncode in (0, 1)
        bare.cli("import")
    bare.wait()
    bare.assert_likes(pairs)
    assert bare.status("backlog", "dead") == (0, 0)
