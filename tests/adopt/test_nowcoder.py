"""An application that goes on writing its own keys, under etc/nowcoder.conf."""
import random
import signal

import pytest
import redis
from harness.deployment import STREAM, meanwhile
from harness.nowcoder import POST, Forum


@pytest.fixture
def forum(bare):
    """A forum whose old likes are only in Redis, and which has just begun to append events."""
    forum, rng = Forum(bare), random.Random(1)
    for _ in range(600):
        forum.click(rng)
    bare.cli("init")
    forum.appends = True
    return forum


def clicking(forum):
    rng = random.Random(2)
    return meanwhile(lambda: forum.click(rng))


def test_before_the_import_nothing_touches_the_keys(forum):
    rig = forum.rig
    rig.start()
    rig.logs("run `likesync import`")
    with clicking(forum):
        assert "not imported" in rig.run("warm").stderr
        assert "left out" in rig.run("reconcile", "--fix", "--force").stderr
        assert "import" in rig.stderr_of("forget", "post", 1, code=1)
    rig.wait()
    forum.check_keys()
    assert "likesync import" in rig.cli("check")


def test_the_functions_read_the_keys_and_write_none(forum):
    rig = forum.rig
    user, count = min(forum.likes[POST, 1]), len(forum.likes[POST, 1])
    assert rig.once("likes", "post", user, 1, 4040) == [[1, count], [0, 0]]
    assert rig.once("received", 4040) == 0
    assert rig.once("followers", "user", "", 1, 0, 0)[0] == rig.redis.zcard("follower:3:1")
    with pytest.raises(redis.ResponseError, match="^INVALID"):
        rig.once("like", "post", 1, 1)


def test_a_daemon_that_is_behind_puts_no_older_data_in_the_keys(forum):
    rig, rng = forum.rig, random.Random(4)
    rig.cli("import")
    rig.start()
    point = rig.break_at("before-transaction")
    for _ in range(300):
        forum.click(rng)
    point.wait()
    forum.redis.sadd("like:entity:1:1", 4040)
    rig.cli("warm")
    forum.check_keys()
    point.release()
    rig.wait()
    forum.check_keys()


def test_reconcile_fixes_drift_and_missing_keys_under_traffic(forum):
    rig = forum.rig
    forum.toggle_like(POST, 50, 4040)
    rig.cli("import")
    rig.start()
    with clicking(forum):
        assert rig.cli("reconcile") == ""
    follower = rig.redis.zrange("follower:3:1", 0, 0)[0]
    rig.redis.zincrby("follower:3:1", 1, follower)  # the application reads its clock a second time
    rig.redis.zadd("follower:3:1", {4040: 1})
    rig.redis.incrby(f"like:user:{forum.author(POST, 1)}", 3)
    rig.redis.delete("like:entity:1:50")
    assert rig.json("reconcile", "--fix")["fixed"] == 3
    assert rig.redis.zincrby("follower:3:1", -1, follower) == forum.follows[1, int(follower)]
    forum.check_keys()


def test_forget_takes_a_user_out_of_the_keys(forum):
    user = min(forum.likes[POST, 1])
    forum.rig.cli("import")
    forum.rig.cli("forget", "user", user)
    for users in forum.likes.values():
        users.discard(user)
    forum.follows = {pair: at for pair, at in forum.follows.items() if user not in pair}
    forum.check_rows()
    forum.check_keys()


def test_keys_that_outlive_their_events_await_another_import(forum):
    rig, rng = forum.rig, random.Random(5)
    rig.cli("import")
    for user in range(200, 220):
        forum.toggle_like(POST, rng.randint(1, 5), user)
    rig.redis.delete(STREAM)
    assert "not imported" in rig.run("warm").stderr
    forum.check_keys()
    rig.cli("import")
    forum.check_rows()


def test_keys_that_arrive_after_the_first_start_await_an_import(bare):
    forum = Forum(bare)
    bare.cli("init")
    bare.start()
    forum.add_old_likes(POST, 1, [1, 2, 3])
    forum.appends = True
    forum.toggle_like(POST, 1, 4)
    bare.wait()
    bare.cli("warm")
    bare.cli("reconcile", "--fix")
    forum.check_keys()
    bare.cli("import")
    forum.check_rows()


def test_an_import_from_the_wrong_database_releases_nothing_in_the_right_one(forum):
    rig, right = forum.rig, forum.rig.config.read_text()
    rig.config.write_text(right.replace("db = 11;", "db = 0;"))
    assert rig.json("import")["keys"] == 0
    rig.config.write_text(right)
    forum.toggle_like(POST, 1, 4040)
    assert "left out" in rig.run("reconcile", "--fix", "--force").stderr
    forum.check_keys()


def test_after_a_rollback_warm_names_the_command_that_removes_what_was_undone(forum):
    rig = forum.rig
    forum.toggle_follow(77, 78)
    forum.toggle_like(POST, 50, 4040)
    rig.cli("import")
    assert "reconcile" not in rig.run("warm").stderr
    rig.redis.save()
    forum.toggle_follow(77, 78)
    for user in list(forum.likes[POST, 50]):
        forum.toggle_like(POST, 50, user)
    rig.drain()
    with rig.redis_server.down(signal.SIGKILL):
        pass
    assert rig.redis.exists("follower:3:77", "followee:78:3", "like:entity:1:50") == 3
    assert "likesync reconcile --fix" in rig.run("warm").stderr
    rig.cli("reconcile", "--fix")
    forum.check_keys()
    forum.check_rows()


def test_after_a_flush_the_log_says_that_the_keys_need_warm(forum):
    rig = forum.rig
    rig.cli("import")
    rig.start()
    rig.redis.flushall()
    rig.logs("run `likesync warm` now")
    rig.logs("but not those that the application writes")
    assert "the cache is refreshed" not in rig.log.read_text()
    rig.cli("warm")
    forum.check_keys()
