"""The shortcuts for the usual write and the usual page do what the general code does."""
import itertools
import random
import re

import pytest
import redis
from harness.deployment import STREAM, function
from harness.layouts import FLAGS
from harness.servers import until

POSTS, USERS = range(1, 5), range(1, 4)


def keys_of(post, user):
    flag = f"POST_USERID:{post}-{user}"
    return [f"POSTID:{post}", flag, f"{STREAM}:marker:{flag}"]


def calls(rig, command):
    return rig.redis.info("commandstats").get("cmdstat_" + command, {}).get("calls", 0)


def effects(rig, seed, type_text):
    """Makes random writes, with the cache in random states, and returns what each has left."""
    rng, seen = random.Random(seed), []
    rig.redis.flushall()
    rig.cli("init")
    rig.drain()
    rig.redis.config_resetstat()
    for _ in range(300):
        post, user = rng.choice(POSTS), rng.choice(USERS)
        keys = keys_of(post, user)
        if rng.random() < 0.4:
            rig.redis.delete(rng.choice(keys))
        if rng.random() < 0.3:
            rig.redis.set(keys[0], rng.choice(["0", "7", "07", "-1", "x"]), ex=600)
        try:
            reply = rig.once(rng.choice(["like", "unlike", "toggle"]), type_text, post, user)
        except redis.ResponseError as error:
            reply = str(error)
        overlay = rig.redis.hgetall(f"{STREAM}:pending:like:post")
        seen += [
            reply,
            rig.redis.mget(keys),
            [round(rig.redis.ttl(key) / 300) for key in keys],
            {field: re.sub(r"\d{13}(-\d+)?", "time", text) for field, text in overlay.items()},
            [fields for _, fields in rig.redis.xrevrange(STREAM, count=1)],
            [rig.redis.smembers(f"{STREAM}:queue:{name}") for name in ("now", "soon")],
        ]
    return seen


@pytest.mark.parametrize("seed", [1, 2])
def test_a_write_has_the_same_effect_without_its_shortcut(rig, seed):
    """Only the configured spelling of a type has a summary."""
    usual = effects(rig, seed, "post")
    usual_hmgets = calls(rig, "hmget")
    assert effects(rig, seed, "Post") == usual
    assert usual_hmgets < calls(rig, "hmget")


@pytest.mark.unpartitioned
def test_a_usual_like_takes_five_commands(rig):
    rig.drain()

    def commands(user):
        rig.redis.config_resetstat()
        rig.once("like", "post", 1, user)
        counted = {name[8:]: stat["calls"] for name, stat in rig.redis.info("commandstats").items()}
        del counted["config|resetstat"], counted["fcall"]
        return counted

    users = itertools.count(1)
    expected = dict.fromkeys(["mget", "xadd", "hsetnx", "hincrby", "set"], 1)
    until(lambda: commands(next(users)), expected)


@pytest.mark.unpartitioned
def test_the_backlog_limit_is_exact_though_most_likes_do_not_check_it(rig):
    limit = 25_000
    rig.configure(f"backlog_limit = {limit};")
    rig.drain()
    pipeline = rig.redis.pipeline(transaction=False)
    for user in range(1, limit + 11):
        pipeline.execute_command(*function("like", "post", 1, user))
    rig.redis.config_resetstat()
    refusals = [str(reply) for reply in pipeline.execute(False)[limit:]]
    assert refusals == [f"BACKLOG {limit} events are waiting for MySQL"] * 10
    assert rig.redis.xlen(STREAM) == limit > calls(rig, "xlen")


def test_a_lower_backlog_limit_applies_at_once(rig):
    rig.drain()
    for user in (1, 2):
        rig.once("like", "post", 1, user)
    rig.configure("backlog_limit = 1;")
    rig.drain()
    rig.once("like", "post", 1, 3)
    with pytest.raises(redis.ResponseError, match="^BACKLOG"):
        rig.once("like", "post", 1, 4)


def test_a_like_follows_a_change_of_the_settings(rig):
    rig.drain()
    for user in (1, 2):
        rig.once("like", "post", 1, user)
    rig.configure(FLAGS.replace("POST_USERID:", "LIKED:"))
    rig.drain()
    for user in (3, 4):
        rig.once("like", "post", 1, user)
    assert rig.redis.mget("LIKED:1-3", "LIKED:1-4", "POST_USERID:1-3") == ["1", "1", None]


@pytest.mark.unpartitioned
def test_a_like_needs_no_access_to_the_keys_of_earlier_settings(rig):
    rig.drain()
    rig.once("like", "post", 1, 1)
    rig.configure(FLAGS.replace("POST_USERID:", "LIKED:"))
    rig.drain()
    rules = ["on", "nopass", "+@all", f"~{STREAM}*", "~POSTID:*", "~LIKED:*"]
    rig.redis.execute_command("ACL", "SETUSER", "app", *rules)
    app = redis.Redis(unix_socket_path=rig.redis_server.socket, username="app", password="any")
    assert app.execute_command(*function("like", "post", 1, 2)) == [1, 2, None]
    rig.redis.acl_deluser("app")


@pytest.mark.unpartitioned
def test_a_flag_that_expires_just_before_its_settle_is_asked_for(rig):
    rig.drain()
    rig.once("like", "post", 1, 1)
    term = rig.redis.hget(f"{STREAM}:state", "term")
    rig.once("_expired", term, "like:post:flag", "1 1", "1 2")
    assert rig.redis.smembers(f"{STREAM}:queue:now") == {"like:post:flag 1 1"}


def test_a_like_is_cold_after_a_flush(rig):
    rig.drain()
    for user in (1, 2):
        rig.once("like", "post", 1, user)
    rig.redis.flushall()
    with pytest.raises(redis.ResponseError, match="^COLD"):
        rig.once("like", "post", 1, 3)
    assert rig.redis.keys("*") == []


@pytest.mark.unpartitioned
@pytest.mark.parametrize("lost", [False, True])
def test_a_settle_looks_again_only_for_a_state_that_has_gone(rig, lost):
    rig.drain()
    rig.send(function("like", "post", 1, user) for user in range(1, 300))  # fill the first call
    rig.once("like", "post", 2, 1)
    rig.once("unlike", "post", 2, 2)
    keys = keys_of(2, 1)[1], keys_of(2, 2)[2]
    for key in keys:
        rig.redis.delete(key) if lost else rig.redis.persist(key)
    with rig.redis.monitor() as monitor:
        rig.drain()
        rig.redis.echo("end")
        commands = iter(lambda: monitor.next_command()["command"], "ECHO end")
        looks = [text for text in commands if text.startswith("EXISTS") and "USERID:2-" in text]
    assert len(looks) == 2 * lost
    assert [rig.redis.ttl(key) > 0 for key in keys] == [lost, lost]
    assert rig.redis.mget(keys) == ["1", "1"]


def test_a_page_is_the_same_without_its_shortcut(rig):
    """likesync_peek has none."""
    rng = random.Random(1)
    rig.drain()
    for _ in range(600):
        key = rng.choice(keys_of(rng.choice(POSTS), rng.choice(USERS)))
        if rng.random() < 0.3:
            rig.redis.delete(key)
        else:
            rig.redis.set(key, rng.choice(["1", "1", "1", "0", "123456", "07", "x"]))
        ids = rng.choices([*POSTS, '"2"'], k=rng.randrange(7))
        page = "post", rng.choice([*USERS, ""]), *ids
        assert rig.once("likes", *page) == rig.once("peek", "like", *page)


@pytest.mark.unpartitioned
def test_a_page_that_was_just_read_takes_one_mget(rig):
    rig.start()
    page = "likes", "post", 1, *POSTS
    rig.call(*page)
    rig.stop()

    def mgets():
        rig.redis.config_resetstat()
        assert rig.once(*page) == [[0, 0]] * len(POSTS)
        return calls(rig, "mget")

    until(mgets, 1)
