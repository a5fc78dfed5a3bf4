"""The optimizations for a large backlog, each tested where it could go wrong."""
import collections
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness.deployment import STREAM, author_of, event, function, traffic
from harness.feed import with_feed
from harness.layouts import FLAGS
from harness.servers import until


def inserts(rig):
    return int(rig.sql("SHOW GLOBAL STATUS LIKE 'Com_insert'")[0][1])


def test_a_like_that_looks_new_and_is_not_counts_once_and_keeps_its_time(rig):
    rig.store_likes(1, [5])
    rig.sql("UPDATE post_like SET created_at = '2020-01-01'")
    rig.send(event("like", "post", 1, user) for user in range(1, 30))
    rig.drain()
    rig.assert_likes({(1, user) for user in range(1, 30)})
    assert rig.sql("SELECT user_id FROM post_like WHERE YEAR(created_at) = 2020") == [(5,)]
    assert rig.status("dead") == 0


def test_a_like_that_the_cache_knows_as_a_repeat_costs_no_second_try(rig):
    rig.send([function("like", "post", 1, 1)])
    rig.drain()
    costs = []
    for way in (function, event):
        rig.send([way("like", "post", 1, 1)])
        before = inserts(rig)
        rig.drain()
        costs.append(inserts(rig) - before)
    assert costs[0] < costs[1]
    rig.assert_likes({(1, 1)})


def test_many_pairs_with_the_largest_ids_are_found_exactly(rig):
    post, users = 2**64 - 1, [2**64 - n for n in range(1, 41)]
    rig.insert("post (id, user_id)", [(post, 1), (post - 1, 1)])
    rig.store_likes(post, users)
    rig.store_likes(post - 1, users)
    rig.send(event("unlike", "post", post, user) for user in users[::2])
    rig.drain()
    rig.assert_likes({(post, u) for u in users[1::2]} | {(post - 1, u) for u in users})


@pytest.mark.parametrize("step", ["before-commit", "after-commit", "after-authors", "mid-settle"])
def test_a_crash_while_batches_overlap_leaves_every_count_exact(bare, layout, step):
    bare.set_up(layout + "batch_size = 300;")
    rng, pairs, authors = random.Random(step), set(), {author_of(post) for post in range(10)}
    bare.start()
    assert [bare.call("received", author) for author in authors] == [0] * 10
    bare.stop()
    bare.send(traffic(rng, 6000, pairs))
    point = bare.break_at("before-transaction")
    bare.start()
    for _ in range(3):  # From the second batch on, the pipeline thread runs too.
        point.wait()
        point.advance()
    point.wait()
    crash = bare.break_at(step)
    point.release()
    crash.wait()
    bare.kill()
    crash.release()
    bare.drain()
    bare.assert_likes(pairs)
    for author in authors:
        expected = sum(author_of(post) == author for post, _ in pairs)
        assert bare.redis.get(f"like:user:{author}") == str(expected)
    assert bare.cli("reconcile") == ""


def test_a_settle_that_fails_beside_a_commit_counts_no_like_twice(bare):
    bare.set_up("batch_size = 300;")
    bare.send(function("like", "post", 1, user) for user in range(600))
    point = bare.break_at("mid-settle")
    bare.start()
    point.wait()
    bare.redis.client_kill_filter(_type="normal", skipme=True)
    while bare.status("backlog"):
        assert bare.redis.get("POSTID:1") in (None, "600")
        point.advance()
        until(lambda: point.is_reached() or not bare.status("backlog"))
    point.release()
    assert bare.once("likes", "post", 1, 1) == [[1, 600]]


@pytest.mark.unpartitioned
def test_a_cold_read_is_answered_in_the_middle_of_a_settle(rig):
    rig.store_likes(2, [1, 2])
    rig.store_likes(9, [1])
    rig.send(function("like", "post", post, user) for post in (1, 9) for user in range(10, 510))
    rig.configure('keep_cached = "never";')
    point = rig.break_at("mid-settle")
    rig.start()
    point.wait()
    rig.redis.delete("POSTID:9")
    assert rig.once("likes", "post", 1, 9) == [[None, None]]
    assert rig.call("likes", "post", 1, 2) == [[1, 2]]
    assert rig.call("received", author_of(9)) == 501
    assert rig.once("likes", "post", 1, 9) == [[1, None]]  # Its likes are in the overlay too.
    point.release()
    assert rig.call("likes", "post", 1, 9) == [[1, 501]]
    until(lambda: rig.redis.keys(f"{STREAM}:pending*"), [])


def test_row_writes_follow_the_pairs_and_the_last_event_wins(rig):
    def row_writes():
        names = "('Innodb_rows_inserted', 'Handler_write', 'Handler_update', 'Handler_delete')"
        return sum(int(n) for _, n in rig.sql(f"SHOW GLOBAL STATUS WHERE Variable_name IN {names}"))

    ops = ("like", "unlike")
    rig.send(event(ops[n // 4 % 2], "post", 1, n % 4) for n in range(100_002))
    before = row_writes()
    rig.drain()
    assert row_writes() - before < 10_000  # The server counts its temporary tables too.
    rig.assert_likes({(1, 0), (1, 1)})


def sizes_of_batches(bare, count):
    """Stores this many follows, each of another target."""
    append = "for n = 1, ARGV[1] do redis.call('XADD', KEYS[1], n .. '-0', 'op', 'follow',"
    bare.redis.eval(append + " 'type', 'user', 'id', n, 'user', 1) end", 1, STREAM, count)
    point, sizes = bare.break_at("after-commit"), []
    bare.start()
    while sum(sizes) < count:
        point.wait()
        sizes.append(bare.value("SELECT COUNT(*) FROM follow") - sum(sizes))
        point.advance()
    point.release()
    bare.wait()
    assert bare.value("SELECT COUNT(*) FROM follow") == count
    return sizes


@pytest.mark.unpartitioned
def test_a_backlog_begins_and_ends_with_a_small_batch(rig):
    assert sizes_of_batches(rig, 80_000) == [25_000, 30_000, 25_000]


@pytest.mark.unpartitioned
def test_a_batch_ends_at_the_memory_limit(bare):
    """With a feed, 80,000 events on as many targets take more than a batch may."""
    bare.set_up(with_feed(FLAGS))
    sizes = sizes_of_batches(bare, 130_000)
    assert sizes[0] == 25_000
    assert 40_000 < sizes[1] < 80_000


def change_between_batches(bare, statement):
    """Runs it when the first batch is committed and the second is read."""
    points = [bare.break_at(step) for step in ("after-commit", "after-read-ahead")]
    bare.start()
    for point in points:
        point.wait()
    bare.sql(statement)
    for point in points:
        point.release()
    bare.wait()


@pytest.mark.unpartitioned
@pytest.mark.parametrize("post", [1, 30])  # one of many equal counters, and one on its own
@pytest.mark.parametrize("change", ["DELETE FROM post", "UPDATE post SET like_count = 50"])
def test_a_post_that_changes_between_two_batches_is_read_again(bare, change, post):
    bare.set_up("batch_size = 31;")
    likes = [(id, 1) for id in range(1, 31)] + [(30, 2)]
    bare.send(event("like", "post", id, user + more) for more in (0, 10) for id, user in likes)
    change_between_batches(bare, f"{change} WHERE id = {post}")
    each = 2 if post == 30 else 1
    rows = bare.value(f"SELECT COUNT(*) FROM post_like WHERE post_id = {post}")
    if change.startswith("DELETE"):
        assert (rows, bare.status("dead")) == (each, each)
    else:
        assert (rows, bare.call("likes", "post", "", post)) == (2 * each, [[0, 50 + each]])


def start_with_a_late_settle(bare, meanwhile):
    """Two batches of likes, of which the second is due before the first can be settled. Returns
    the breakpoint at which that settle is held."""
    bare.set_up('flush_interval = "1ms";')
    bare.start()
    assert bare.call("received", author_of(1)) == 0
    bare.stop()
    bare.send(function("like", "post", 1, user) for user in range(300))
    committed = bare.break_at("after-commit")
    bare.start()
    committed.wait()
    bare.send(function("like", "post", 1, user) for user in range(300, 600))
    meanwhile()
    settling = bare.break_at("after-authors")
    committed.release()
    settling.wait()
    return settling


@pytest.mark.parametrize("crashes", [False, True])
def test_under_heavy_traffic_a_commit_does_not_wait_for_the_settle_before_it(bare, crashes):
    settling = start_with_a_late_settle(bare, lambda: None)
    until(lambda: bare.value("SELECT like_count FROM post WHERE id = 1"), 600)
    assert bare.once("likes", "post", 1, 1) in ([[1, 600]], [[1, None]])
    if crashes:
        bare.kill()
    settling.release()
    bare.drain()
    bare.start()
    until(lambda: bare.call("received", author_of(1)), 600)
    assert bare.call("likes", "post", 1, 1) == [[1, 600]]
    assert bare.cli("reconcile") == ""


def assert_settle_goes_first(bare, committed, filling):
    """Releases a commit, and checks that no transaction begins during its settle. Then releases the
    refill thread too, and waits for the backlog."""
    beginning, settling = bare.break_at("before-transaction"), bare.break_at("mid-settle")
    committed.release()
    settling.wait()
    time.sleep(0.3)
    assert not beginning.is_reached()
    for point in (filling, beginning, settling):
        point.release()
    bare.wait()


@pytest.mark.unpartitioned
def test_under_heavy_traffic_the_settle_goes_first_while_an_admin_command_needs_a_fill(bare):
    bare.set_up('flush_interval = "1ms";')
    bare.redis.sadd(f"{STREAM}:queue:bulk", "like:post:count 1")
    filling, committed = bare.break_at("before-fill"), bare.break_at("after-commit")
    bare.send(function("like", "post", 1, user) for user in range(300))
    bare.start()
    committed.wait()
    bare.send(function("like", "post", 1, user) for user in range(300, 600))
    assert_settle_goes_first(bare, committed, filling)
    assert bare.call("likes", "post", 1, 1) == [[1, 600]]


@pytest.mark.unpartitioned
@pytest.mark.parametrize("crashes", [False, True])
@pytest.mark.parametrize("post_count", [1, 100])
def test_a_settle_that_outlasts_the_interval_goes_on_beside_the_next_batch(
    bare, crashes, post_count
):
    bare.set_up('flush_interval = "2s";')
    posts, users = range(1, post_count + 1), range(100, 100 + 900 // post_count)
    authors = collections.Counter(map(author_of, posts))
    bare.start()
    assert {bare.call("received", author) for author in authors} == {0}
    bare.stop()
    bare.send(function("like", "post", post, user) for post in posts for user in users)
    settling = bare.break_at("mid-settle")
    bare.start()
    settling.wait()
    bare.send(function("like", "post", post, 9) for post in posts)
    time.sleep(2)
    committing = bare.break_at("before-commit")
    for _ in range(2):  # the call that was being built, and the first of the pipeline
        settling.advance()
        settling.wait()
    committing.wait()
    assert bare.redis.hexists(f"{STREAM}:pending:like:post", f"{posts[-1]} {users[-1]}")
    if crashes:
        bare.kill()
        bare.start()
    settling.release()
    committing.release()
    bare.wait()
    bare.assert_likes({(post, user) for post in posts for user in (9, *users)})
    each = len(users) + 1
    assert {bare.redis.get(f"POSTID:{post}") for post in posts} == {str(each)}
    for author, written in authors.items():
        assert bare.call("received", author) == each * written
    assert bare.redis.keys(f"{STREAM}:pending*") == []


@pytest.mark.unpartitioned
def test_under_heavy_traffic_a_settle_goes_first_after_two_seconds(bare):
    """The refill thread is held, since a refused fill would make the settle go first too."""
    bare.set_up('flush_interval = "1ms";')
    bare.redis.sadd(f"{STREAM}:queue:soon", "like:post:count 2")
    filling, committed = bare.break_at("before-fill"), bare.break_at("after-commit")
    bare.start()
    filling.wait()
    bare.send([function("like", "post", 1, 0)])
    committed.wait()
    for first in (1, 301):
        bare.send(function("like", "post", 1, user) for user in range(first, first + 300))
        committed.advance()
        committed.wait()
    bare.send(function("like", "post", 1, user) for user in range(601, 901))
    time.sleep(2)
    assert_settle_goes_first(bare, committed, filling)
    assert bare.call("likes", "post", 1, 1) == [[1, 901]]


def test_under_heavy_traffic_a_commit_waits_for_the_settle_if_a_caller_needs_a_fill(bare):
    settling = start_with_a_late_settle(bare, lambda: bare.once("likes", "post", "", 2))
    time.sleep(0.3)
    assert bare.value("SELECT like_count FROM post WHERE id = 1") == 300
    settling.release()
    assert bare.call("likes", "post", "", 2) == [[0, 0]]
    bare.wait()
    assert bare.call("likes", "post", 1, 1) == [[1, 600]]


@pytest.mark.unpartitioned
def test_a_batch_reads_the_author_that_its_feed_names(bare):
    bare.set_up(with_feed(FLAGS) + "batch_size = 30;")
    bare.send(event("like", "post", post, user) for user in (1, 2) for post in range(1, 31))
    change_between_batches(bare, "UPDATE post SET user_id = 77")
    assert bare.redis.xrevrange(f"{STREAM}:changes", count=1)[0][1]["author"] == "77"


@pytest.mark.unpartitioned
def test_the_likes_of_a_long_backlog_reach_a_new_author(bare):
    bare.set_up("batch_size = 30;")
    bare.send(event("like", "post", post, user) for user in range(3) for post in range(1, 31))
    change_between_batches(bare, "UPDATE post SET user_id = 77")
    assert bare.redis.hexists(f"{STREAM}:recent:received", 77)


def test_the_sets_that_a_large_batch_names_are_loaded_and_kept_warm(rig):
    users = range(1, 3001)
    rig.send(function("follow", "user", 7, user) for user in users)
    point = rig.break_at("before-fill")
    rig.start()
    rig.wait()
    assert rig.redis.keys(f"{STREAM}:queue:later")
    point.release()
    until(lambda: len(rig.redis.keys("followee:*")), len(users))
    until(lambda: rig.redis.keys(f"{STREAM}:queue:*"), [])
    recent = [f"{prefix}{STREAM}:recent:follow:user:by_user" for prefix in rig.prefixes]
    assert sum(map(rig.redis.hlen, recent)) == len(users)


@pytest.mark.unpartitioned
def test_a_set_that_was_loaded_since_its_batch_is_not_loaded_again(rig):
    rig.start()
    rig.call("followees", "user", "", 1, 0, 1)
    marker = f"{STREAM}:marker:followee:1:3"
    rig.redis.persist(marker)
    rig.redis.sadd(f"{STREAM}:queue:later", "follow:user:by_user 1 2")
    until(lambda: rig.redis.exists(f"{STREAM}:marker:followee:2:3"), 1)
    assert rig.redis.ttl(marker) == -1


def test_fifty_unlikes_at_once_by_one_user_take_one_off_the_count(bare, layout):
    bare.set_up(layout)
    bare.store_likes(1, [1, 2, 3])
    bare.start()
    bare.call("likes", "post", 1, 1)
    with ThreadPoolExecutor(50) as pool:
        replies = list(pool.map(lambda _: bare.once("unlike", "post", 1, 1), range(50)))
    assert sorted(replies) == [[0, 2, 0]] * 49 + [[0, 2, 1]]
    bare.wait()
    bare.assert_likes({(1, 2), (1, 3)})
