"""What `reconcile` must not take for a difference, and what it says about lost rows."""
import json
import random

import pytest
from harness.deployment import STREAM, event, meanwhile, traffic
from harness.monitoring import shows
from harness.servers import free_port


def cache_everything(rig, layout):
    rig.set_up(layout + 'keep_cached = "never";', targets=10)
    rig.send(traffic(random.Random(1), 300, set(), posts=8, users=20, ways=[event]))
    rig.send(event("follow", "user", user % 3, user) for user in range(10))
    rig.start()
    rig.wait()
    rig.cli("warm")
    rig.call("likes", "post", 404, *range(1, 11))
    rig.call("followers", "user", "", 404, 0, 1)
    keys = rig.redis.keys()
    markers = [key for key in keys if key.startswith(f"{STREAM}:marker:")]
    return [key for key in keys if not key.startswith(STREAM)], markers


@pytest.mark.parametrize("evicted", ["keys", "markers"])
def test_a_key_and_its_marker_may_be_evicted_apart(bare, layout, evicted):
    keys, markers = cache_everything(bare, layout)
    bare.redis.delete(*(keys if evicted == "keys" else markers))
    assert bare.cli("reconcile") == ""


def test_keys_may_come_and_go_during_the_comparison(bare, layout):
    keys, markers = cache_everything(bare, layout)
    rng = random.Random(2)

    def evict_and_use():
        bare.redis.delete(rng.choice(keys + markers))
        bare.redis.pexpire(rng.choice(keys + markers), 1)
        bare.once(rng.choice(["like", "unlike"]), "post", rng.randint(1, 8), rng.randint(1, 20))
        bare.once("likes", "post", rng.randint(1, 20), *range(1, 11))
        bare.once("follows", "user", rng.randint(0, 9), 0, 1, 2)

    with meanwhile(evict_and_use):
        for _ in range(5):
            assert bare.cli("reconcile") == ""


def test_a_fix_says_by_how_much_it_lowered_counters_and_replay_undoes_that(bare):
    port = free_port()
    bare.set_up(f"metrics = {{ port = {port}; }};")
    for post in (1, 2, 3):
        bare.store_likes(post, range(10))
    dump = bare.dump()
    bare.start()
    bare.sql("DELETE FROM post_like WHERE post_id = 1 OR post_id = 2 AND user_id < 3")
    bare.sql("UPDATE post SET like_count = 4 WHERE id = 3")
    assert "replay" not in bare.run("reconcile", code=1).stdout
    shows(port, reconcile_differences=3, reconcile_lowered_total=0)

    said = bare.cli("reconcile", "--fix")
    assert "lowered by 13 in all" in said and "`likesync replay`" in said
    assert bare.cli("reconcile", "--fix") == ""
    shows(port, reconcile_differences=0, reconcile_lowered_total=13)
    bare.cli("replay", dump)
    bare.assert_likes({(post, user) for post in (1, 2, 3) for user in range(10)})


def test_a_counter_that_mysql_refuses_to_lower_is_not_in_the_sum(rig):
    rig.sql("DELETE FROM post WHERE id > 2")
    rig.sql("UPDATE post SET like_count = id + 4")
    rig.sql("ALTER TABLE post ADD CHECK (user_id = 1001 OR like_count > 0)")
    done = rig.run("reconcile", "--fix", "--json", code=1)
    assert json.loads(done.stdout)["lowered"] == 5
    assert "`likesync replay`" in done.stderr


def test_a_fix_that_removes_members_points_to_replay_too(rig):
    rig.send([event("follow", "user", 1, 7)])
    rig.drain()
    rig.cli("warm")
    rig.sql("DELETE FROM follow")
    assert "`likesync replay`" in rig.cli("reconcile", "--fix")
