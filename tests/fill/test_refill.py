"""How keys come back from MySQL."""
import contextlib
import random
import threading

from harness.layouts import FLAGS, SETS
from harness.deployment import STREAM, event, function, traffic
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


def test_a_crowd_that_asks_for_one_key_causes_one_query(bare, layout):
    bare.set_up(layout)
    bare.store_likes(77, [1, 2])
    bare.start()
    with statements_logged(bare) as count:
        trap = bare.trap("before-fill")
        assert bare.send([function("likes", "post", "", 77)] * 500) == [[[0, None]]] * 500
        trap.wait()
        assert bare.send([function("likes", "post", "", 77)] * 500) == [[[0, None]]] * 500
        trap.release()
        assert bare.call("likes", "post", "", 77) == [[0, 2]]
        assert count("77") == 1


def test_an_empty_set_and_a_no_are_cached_too(rig):
    rig.start()
    rig.call("follows", "user", 1, 404)
    rig.call("likes", "post", 1, 404)
    rig.stop()
    assert rig.once("follows", "user", 1, 404) == [[0, 0]]
    assert rig.once("likes", "post", 1, 404) == [[0, 0]]


def test_a_large_set_loads_in_chunks_while_writes_go_on(bare):
    bare.set_up(SETS)
    users = set(range(1, 20001))
    bare.store_likes(5, sorted(users))
    bare.start()
    trap = bare.trap("before-fill")
    bare.once("likes", "post", "", 5)
    for step in range(6):
        trap.wait()
        for user in (1 + step, 19000 + step):
            bare.once("unlike", "post", 5, user)
            users.remove(user)
        bare.send([event("like", "post", 5, 30000 + step)])
        users.add(30000 + step)
        if step % 2:
            bare.wait()
        assert bare.redis.exists("like:entity:1:5") == 0
        trap.set.touch()
        trap.held.unlink()
    trap.wait()
    assert 0 < bare.redis.scard(f"{STREAM}:staged:like:entity:1:5") <= 6000
    trap.release()
    bare.wait()
    assert bare.call("likes", "post", "", 5) == [[0, len(users)]]
    assert bare.redis.smembers("like:entity:1:5") == set(map(str, users))
    assert bare.redis.keys("*staged*") == []


def test_a_load_begins_again_if_its_staged_copy_is_lost(bare):
    bare.set_up(SETS)
    bare.store_likes(5, range(1, 3501))
    bare.start()
    trap = bare.trap("before-fill")
    bare.once("likes", "post", "", 5)
    trap.wait()
    trap.set.touch()
    trap.held.unlink()
    trap.wait()
    assert bare.redis.delete(f"{STREAM}:staged:like:entity:1:5") == 1
    trap.release()
    assert bare.call("likes", "post", "", 5) == [[0, 3500]]


def test_a_set_that_an_application_began_again_is_not_taken_for_whole(bare):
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


def test_warm_loads_every_view_with_no_daemon(bare, layout):
    bare.set_up(layout, targets=1500)
    bare.store_likes(5, range(1, 2501))
    bare.insert("follow (user_id, entity_type, entity_id)", [(1, 3, 9), (2, 1, 5)])
    done = bare.run("warm")
    assert "keys loaded" in done.stderr and "keys loaded" in done.stdout
    assert bare.status("state") == "stopped"
    assert bare.once("likes", "post", 2500, 5) == [[1, 2500]]
    assert bare.once("likes", "post", "", 1500) == [[0, 0]]
    assert bare.once("received", 1005) == 2500
    assert bare.once("followers", "post", "", 5, 0, 0) == [1, []]
    assert bare.once("followees", "user", "", 1, 0, 0) == [1, []]
    if layout == FLAGS:
        assert len(bare.redis.keys("POST_USERID:5-*")) == 2500


def test_warm_is_safe_under_live_traffic(bare, layout):
    bare.set_up(layout)
    bare.start()
    pairs, rng = set(), random.Random(2)
    bare.send(traffic(rng, 8000, pairs))
    bare.wait()
    results = []
    warming = threading.Thread(target=lambda: results.append(bare.cli("warm")))
    warming.start()
    while warming.is_alive():
        bare.send(traffic(rng, 20, pairs))
    assert results
    bare.wait()
    for user in range(1, 20):
        expected = [
            [int((post, user) in pairs), count]
            for post, count in bare.sql("SELECT id, like_count FROM post ORDER BY id")
        ]
        assert bare.call("likes", "post", user, *range(1, 101)) == expected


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
