"""How keys come back from MySQL."""
import contextlib
import random

import pytest
from harness import login
from harness.deployment import STREAM, event, function, traffic
from harness.layouts import FLAGS, SETS
from harness.servers import until


@contextlib.contextmanager
def statements_logged(rig):
    """Yields a function that counts the daemon's statements which contain some text."""
    rig.sql("SET GLOBAL log_output = 'TABLE'")
    rig.sql("TRUNCATE mysql.general_log")
    rig.sql("SET GLOBAL general_log = 1")
    logged = (
        "SELECT CONVERT(argument USING utf8mb4) FROM mysql.general_log WHERE user_host LIKE 'app%'"
    )
    try:
        yield lambda text: sum(text in statement for (statement,) in rig.sql(logged))
    finally:
        rig.sql("SET GLOBAL general_log = 0")


def test_a_count_of_500_expires_and_a_like_makes_it_501(bare, layout):
    bare.set_up(layout)
    bare.store_likes(7, range(1, 501))
    bare.start()
    bare.send([function("like", "post", 7, 1), function("like", "post", 7, 501)])
    bare.wait()
    assert bare.call("likes", "post", 1, 7) == [[1, 501]]


def test_many_reads_of_one_key_cause_one_query(bare, layout):
    bare.set_up(layout)
    bare.store_likes(77, [1, 2])
    bare.start()
    with statements_logged(bare) as count:
        point = bare.break_at("before-fill")
        assert bare.send([function("likes", "post", "", 77)] * 500) == [[[0, None]]] * 500
        point.wait()
        assert bare.send([function("likes", "post", "", 77)] * 500) == [[[0, None]]] * 500
        point.release()
        assert bare.call("likes", "post", "", 77) == [[0, 2]]
        assert count("77") == 1


@pytest.mark.unpartitioned
def test_a_key_in_several_queues_causes_one_query(bare):
    bare.set_up(FLAGS)
    bare.store_likes(77, [1, 2])
    bare.start()
    queues = [f"{STREAM}:queue:{name}" for name in ("now", "soon", "bulk")]
    with statements_logged(bare) as count, bare.redis.pipeline() as transaction:
        for queue in queues:
            transaction.sadd(queue, "like:post:count 77")
        transaction.execute()
        until(lambda: not bare.redis.exists(*queues))
        assert bare.once("likes", "post", "", 77) == [[0, 2]]
        assert count("IN (77)") == 1


def test_an_empty_set_and_an_absent_like_are_cached_too(rig):
    rig.start()
    rig.call("follows", "user", 1, 404)
    rig.call("likes", "post", 1, 404)
    rig.stop()
    assert rig.once("follows", "user", 1, 404) == [[0, 0]]
    assert rig.once("likes", "post", 1, 404) == [[0, 0]]


@pytest.mark.unpartitioned
def test_a_large_set_loads_in_chunks_while_writes_go_on(bare):
    bare.set_up(SETS)
    users = set(range(1, 20001))
    bare.store_likes(5, sorted(users))
    bare.start()
    point = bare.break_at("before-fill")
    bare.once("likes", "post", "", 5)
    for step in range(6):
        point.wait()
        for user in (1 + step, 19000 + step):
            bare.once("unlike", "post", 5, user)
            users.remove(user)
        bare.send([event("like", "post", 5, 30000 + step)])
        users.add(30000 + step)
        if step % 2:
            bare.wait()
        assert bare.redis.exists("like:entity:1:5") == 0
        point.advance()
    point.wait()
    assert 0 < bare.redis.scard(f"{STREAM}:staged:like:entity:1:5") <= 6000
    point.release()
    bare.wait()
    assert bare.call("likes", "post", "", 5) == [[0, len(users)]]
    assert bare.redis.smembers("like:entity:1:5") == set(map(str, users))
    assert bare.redis.keys("*staged*") == []


@pytest.mark.parametrize("lost", ["staged:like:entity:1:5", "loading:like:post:by_target"])
@pytest.mark.unpartitioned
def test_a_load_begins_again_if_one_of_its_keys_is_lost(bare, lost):
    bare.set_up(SETS)
    bare.store_likes(5, range(1, 3501))
    bare.start()
    point = bare.break_at("before-fill")
    bare.once("likes", "post", "", 5)
    point.wait()
    point.advance()
    point.wait()
    assert bare.redis.delete(f"{STREAM}:{lost}") == 1
    bare.send([event("unlike", "post", 5, 1)])
    bare.wait()
    point.release()
    assert bare.call("likes", "post", "", 5) == [[0, 3499]]


def test_a_set_that_an_application_began_again_is_not_taken_as_complete(bare):
    bare.set_up(SETS)
    bare.store_likes(5, [1])
    bare.start()
    bare.call("likes", "post", "", 5)
    bare.redis.delete("like:entity:1:5")
    bare.redis.sadd("like:entity:1:5", 99)
    assert bare.call("likes", "post", 1, 5) == [[1, 1]]
    assert bare.redis.smembers("like:entity:1:5") == {"1"}


def test_a_key_of_the_wrong_type_is_replaced(rig):
    rig.store_likes(5, [1])
    rig.start()
    for key in ("POSTID:5", "follower:3:5"):
        rig.redis.rpush(key, "x")
    assert rig.call("likes", "post", 1, 5) == [[1, 1]]
    assert rig.call("follows", "user", 1, 5) == [[0, 0]]


def test_refills_do_not_wait_for_the_backlog(bare):
    bare.set_up("batch_size = 1;")
    bare.send(traffic(random.Random(1), 30000, set(), posts=10, ways=[event]))
    bare.start()
    assert bare.call("likes", "post", 1, *range(50, 60)) == [[0, 0]] * 10
    assert bare.status("backlog") > 0


def test_a_change_of_layout_refreshes_the_keys_that_were_left_behind(bare):
    bare.set_up(FLAGS)
    for user, layout in enumerate([FLAGS, SETS], 1):
        bare.configure(layout)
        bare.send([event("like", "post", 5, user)])
        bare.drain()
    assert bare.redis.get("POSTID:5") == "1"
    bare.configure(FLAGS)
    bare.start()
    until(lambda: bare.redis.get("POSTID:5"), "2")


def test_a_view_whose_table_is_missing_delays_no_other(rig):
    rig.start()
    rig.sql("RENAME TABLE comment_like TO elsewhere")
    rig.once("likes", "comment", 1, 1)
    rig.logs("like:comment:flag is held up")
    assert rig.call("followers", "user", "", 9, 0, 5) == [0, []]
    rig.sql("RENAME TABLE elsewhere TO comment_like")
    assert rig.call("likes", "comment", 1, 1) == [[0, 0]]


def test_what_readers_ask_of_a_full_redis_does_not_pile_up(rig):
    rig.redis.config_set("maxmemory", 100_000)
    rig.start()
    until(lambda: rig.redis.hget(f"{STREAM}:state", "full"), "2")
    assert rig.call("likes", "post", 1, 1) == [[0, 0]]
    until(lambda: rig.redis.keys("*POST*"), [])


def test_a_new_set_view_includes_the_writes_that_were_pending(bare):
    bare.set_up(FLAGS)
    for user in (1, 2, 3):
        bare.once("like", "post", 5, user)
    bare.configure(SETS)
    commit = bare.break_at("before-transaction")
    bare.start()
    commit.wait()
    bare.once("likes", "post", 1, 5)
    assert bare.call("likes", "comment", 1, 5) == [[0, 0]]  # So the fills have had their turn.
    assert bare.once("likes", "post", 1, 5) == [[1, None]]
    commit.release()
    assert bare.call("likes", "post", 1, 5) == [[1, 3]]


def test_wrong_table_statistics_cause_no_scan(bare):
    bare.set_up(targets=1)
    bare.drain()
    bare.sql("ALTER TABLE post STATS_AUTO_RECALC = 0")
    bare.insert("post (id, user_id, like_count)", [(post, 1, 3) for post in range(2, 20_000)])
    bare.sql("ANALYZE TABLE post")  # The statistics say that every post has the same author.
    bare.sql("UPDATE post SET user_id = id")
    authors = range(2, 242)
    for author in authors:
        assert login.refusal(bare, "received", author).startswith("COLD")
    before = bare.rows_read()
    bare.start()
    assert [bare.call("received", author) for author in authors] == [3] * len(authors)
    assert bare.rows_read() - before < 10_000


def test_a_flush_renews_a_right_count_that_nothing_has_kept_warm(rig):
    posts = range(1, 10)
    for post in posts:
        rig.store_likes(post, [1, 2])
    rig.cli("warm")
    for post in posts:
        assert rig.redis.expire(f"POSTID:{post}", 30)
    rig.send(function("like", "post", post, 3) for post in posts)
    rig.drain()
    for post in posts:
        assert rig.redis.get(f"POSTID:{post}") == "3"
        assert rig.redis.ttl(f"POSTID:{post}") > 30
