"""`likesync warm`, which loads the cache from MySQL before anyone asks for it."""
import random
import threading

from harness.deployment import traffic
from harness.layouts import FLAGS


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
