"""The cron job."""
import itertools
import json
import os
import pty
import random
import subprocess

import pytest
from harness.deployment import STREAM, event, function, meanwhile, traffic
from harness.layouts import SETS
from harness.servers import until
from harness.shapes import SHAPES


def report(rig, *args, code=0):
    return json.loads(rig.run("reconcile", "--json", *args, code=code).stdout)


def test_when_all_is_well_it_prints_nothing(bare, layout):
    bare.set_up(layout)
    bare.send(traffic(random.Random(1), 3000, set()))
    bare.send(function("follow", "user", user % 7, user) for user in range(50))
    bare.cli("warm")
    done = bare.run("reconcile", "--fix")
    assert done.stdout + done.stderr == ""
    assert report(bare)["compared"] > 300


def test_rows_deleted_by_hand_are_found_and_the_counter_is_fixed(rig):
    rig.store_likes(1, range(5))
    rig.store_likes(2, range(3))
    rig.sql("ALTER TABLE post MODIFY like_count INT")
    rig.sql("UPDATE post SET like_count = IF(id = 3, -2, NULL) WHERE id IN (3, 4)")
    rig.sql("DELETE FROM post_like WHERE post_id = 2 OR user_id = 0")
    assert (
        "post.like_count of post 1 is 5, but its rows say 4" in rig.run("reconcile", code=1).stdout
    )
    found = report(rig, "--fix")
    assert (found["differences"], found["fixed"]) == (3, 3)
    assert rig.sql("SELECT like_count FROM post WHERE id < 5") == [(4,), (0,), (0,), (None,)]
    assert rig.cli("reconcile") == ""


WRONG_KEYS = {
    "count": [("SET", "REVIEWID:1", 9)],
    "count of another type": [("DEL", "REVIEWID:1"), ("HSET", "REVIEWID:1", "a", 1)],
    "flag": [("SET", "REVIEW_USERID:1-9", 1)],
    "no": [("DEL", "REVIEW_USERID:1-1"), ("SET", f"{STREAM}:marker:REVIEW_USERID:1-1", 1)],
    "received": [("INCR", "like:user:1001")],
    "extra member": [("SADD", "like:entity:1:1", 4040)],
    "missing member": [("SREM", "like:entity:1:1", 1500)],
    "swapped member": [("SREM", "like:entity:1:1", 7), ("SADD", "like:entity:1:1", 4040)],
    "unreadable member": [("SADD", "like:entity:1:1", "x")],
    "set of another type": [("SET", "like:entity:1:1", 1)],
    "wrongly empty": [("DEL", "follower:3:9"), ("SET", f"{STREAM}:marker:follower:3:9", 0)],
    "time": [("ZADD", "followee:1:3", 5, 9)],
}


@pytest.mark.parametrize("name", WRONG_KEYS)
def test_each_kind_of_wrong_key_is_one_difference(bare, name):
    bare.set_up(SETS + 'keep_cached = "never";', targets=3)
    bare.store_likes(1, range(2000))
    bare.send([event("like", "comment", 1, 1), event("follow", "user", 9, 1)])
    bare.drain()
    bare.cli("warm")
    bare.send(WRONG_KEYS[name])
    assert report(bare, code=1)["differences"] == 1
    assert report(bare, "--fix")["fixed"] == 1
    assert bare.cli("reconcile") == ""
    bare.start()
    assert bare.call("likes", "post", 7, 1) == [[1, 2000]]
    assert bare.call("likes", "comment", 1, 1) == [[1, 1]]


def test_unflushed_writes_are_no_differences(bare, layout):
    bare.set_up(layout + 'flush_interval = "1h";')
    bare.store_likes(1, range(5))
    bare.cli("warm")
    bare.start()
    bare.send(traffic(random.Random(2), 500, set(), posts=3, users=20))
    bare.send([function("follow", "user", 9, 1)])
    assert bare.cli("reconcile") == ""
    assert bare.status("backlog") > 0


def test_a_post_that_is_liked_without_a_break_is_fixed_exactly(bare, layout):
    bare.set_up(layout + 'flush_interval = "2ms";')
    bare.store_likes(1, range(1000))
    bare.cli("warm")
    bare.start()
    users, rng = itertools.count(1000), random.Random(3)

    def like():
        bare.send([rng.choice([event, function])("like", "post", 1, next(users))])

    with meanwhile(like):
        for _ in range(5):
            assert bare.cli("reconcile") == ""
        bare.sql("UPDATE post SET like_count = like_count + 77 WHERE id = 1")
        assert report(bare, "--fix")["fixed"] >= 1
        assert bare.cli("reconcile") == ""
    bare.wait()
    total = next(users)
    bare.assert_likes({(1, user) for user in range(total)})
    assert bare.call("likes", "post", "", 1) == [[0, total]]


def test_an_emptied_table_does_not_zero_every_count(rig):
    rig.sql("UPDATE post SET like_count = 5")
    assert "100 of the 100 counters" in rig.stderr_of("reconcile", "--fix", code=1)
    assert rig.value("SELECT SUM(like_count) FROM post") == 500
    assert report(rig, "--fix", "--force")["fixed"] == 100
    rig.assert_likes(set())
    assert rig.status("backlog") == 0


def test_it_can_be_limited_to_a_type_and_a_range(rig):
    rig.cli("warm")
    rig.sql("UPDATE post SET like_count = 1 WHERE id IN (8, 9, 10, 11)")
    rig.sql("UPDATE comment SET like_count = 1 WHERE id = 9")
    assert report(rig, "--fix", "--type", "post", "--from", 9, "--to", 10)["fixed"] == 4
    assert rig.sql("SELECT id FROM post WHERE like_count") == [(8,), (11,)]
    assert rig.value("SELECT SUM(like_count) FROM comment") == 1
    assert "--type" in rig.stderr_of("reconcile", "--type", "song", code=2)
    assert "--from" in rig.stderr_of("reconcile", "--from", "1 OR 1", code=2)


@pytest.mark.parametrize("name", ["duplicates and nullable columns", "status with duplicates"])
def test_orphans_and_duplicates_go_only_with_prune(bare, name):
    shape = SHAPES[name]
    shape.set_up(bare)
    bare.insert("post_like (post_id, user_id)", [(4040, 1), (4040, 2)])
    if "status" in name:
        bare.sql("UPDATE post_like SET status = 1")
    pairs = {row for row in bare.sql(shape.likes) if row[0] != 4040}
    duplicates = 4 if "status" in name else 2
    found = report(bare, "--fix")
    assert (found["orphans"], found["duplicates"], found["pruned"]) == (2, duplicates, 0)
    assert "--prune" in bare.cli("reconcile")
    assert report(bare, "--prune")["pruned"] == 2 + duplicates
    assert bare.cli("reconcile") == ""
    assert sorted(bare.sql(shape.likes)) == sorted(pairs)


def test_only_what_is_right_afterwards_counts_as_fixed(rig):
    rig.store_likes(1, [1, 2])
    rig.store_likes(2, [1])
    rig.sql("UPDATE post SET like_count = 0")
    rig.sql("ALTER TABLE post ADD CHECK (like_count < 2)")
    found = report(rig, "--fix", code=1)
    assert (found["differences"], found["fixed"]) == (2, 1)
    assert "a constraint" in rig.stderr_of("reconcile", "--fix", code=1)


def test_only_rows_that_are_gone_count_as_pruned(rig):
    rig.insert("post_like (post_id, user_id)", [(4040, 1), (4041, 1)])
    rig.sql(
        "CREATE TABLE pin (post BIGINT UNSIGNED, user BIGINT UNSIGNED,"
        " FOREIGN KEY (post, user) REFERENCES post_like (post_id, user_id))"
    )
    rig.insert("pin", [(4040, 1)])
    found = report(rig, "--prune", code=1)
    assert (found["orphans"], found["pruned"]) == (2, 1)


def test_a_second_copy_exits_at_once(rig):
    with rig.background("reconcile", "--throttle", "1h") as first:
        rig.reach("running")
        assert "already running" in rig.stderr_of("reconcile", code=1)
        first.terminate()
    until(lambda: rig.run("reconcile", code=None).returncode, 0)


def test_a_terminal_shows_progress(rig):
    ours, theirs = pty.openpty()
    subprocess.run([rig.program, "reconcile", "-c", rig.config], stderr=theirs, check=True)
    assert b"compared" in os.read(ours, 1000)
    os.close(ours)
    os.close(theirs)


def test_a_counter_without_rows_is_found_wherever_the_pages_end(bare):
    bare.set_up(targets=4010)
    liked = [post for post in range(1, 4011) if post not in (1, 2002, 4010)]
    bare.insert("post_like (post_id, user_id)", [(post, 1) for post in liked])
    bare.sql("UPDATE post JOIN post_like ON id = post_id SET like_count = 1")
    assert bare.cli("reconcile") == ""
    for post in (1, 2002, 4010):
        bare.sql(f"UPDATE post SET like_count = 3 WHERE id = {post}")
        assert f"of post {post} is 3" in bare.run("reconcile", "--fix").stdout
