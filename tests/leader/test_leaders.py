"""More than one daemon, and servers that go back in time."""
import random
import signal
import time

import pytest
from harness.deployment import STREAM, event, function, traffic
from harness.servers import until


def term(rig):
    return rig.value("SELECT term FROM likesync_checkpoint")


def test_a_second_daemon_stands_by_and_takes_over(bare):
    bare.set_up('lease = "1s";')
    first = bare.start()
    bare.launch()
    bare.logs("standing by")
    pairs = set()
    bare.send(traffic(random.Random(1), 3000, pairs))
    bare.wait()
    bare.assert_likes(pairs)

    first.kill()
    bare.daemons.remove(first)
    first.wait()
    bare.send(traffic(random.Random(2), 3000, pairs))
    bare.wait()
    bare.assert_likes(pairs)


@pytest.mark.parametrize(
    "step", ["before-transaction", "before-commit", "after-commit", "mid-settle"]
)
def test_a_leader_that_wakes_after_a_freeze_changes_nothing(bare, layout, step):
    bare.set_up(layout)
    sleeper = bare.start()
    bare.call("likes", "post", 1, 5)
    trap = bare.trap(step)
    bare.once("like", "post", 5, 1)
    trap.wait()
    sleeper.send_signal(signal.SIGSTOP)
    trap.release()
    bare.end_lease()

    bare.start()
    bare.send([function("unlike", "post", 5, 1), function("like", "post", 6, 2)])
    bare.wait()
    checkpoint = bare.sql("SELECT * FROM likesync_checkpoint")
    sleeper.send_signal(signal.SIGCONT)
    bare.logs("standing by")
    assert bare.sql("SELECT * FROM likesync_checkpoint") == checkpoint
    bare.assert_likes({(6, 2)})
    assert bare.call("likes", "post", 1, 5) == [[0, 0]]


def test_a_deposed_leader_cannot_fill(rig):
    sleeper = rig.start()
    trap = rig.trap("before-fill")
    rig.once("likes", "post", "", 5)
    trap.wait()
    sleeper.send_signal(signal.SIGSTOP)
    trap.release()
    rig.end_lease()
    rig.store_likes(5, [1])
    rig.start()
    assert rig.call("likes", "post", "", 5) == [[0, 1]]
    sleeper.send_signal(signal.SIGCONT)
    rig.daemons.reverse()
    rig.stop()
    assert rig.redis.get("POSTID:5") == "1"


def test_a_daemon_that_cannot_reach_mysql_makes_way_for_one_that_can(rig):
    good = rig.config.read_text()
    rig.config.write_text(good.replace("secret", "wrong"))
    rig.launch()
    rig.reach("waiting")
    rig.logs("Access denied")
    rig.config.write_text(good)
    rig.start()
    rig.send([event("like", "post", 1, 1)])
    rig.wait()
    rig.assert_likes({(1, 1)})


def test_drain_beside_a_daemon_waits_for_it(rig):
    rig.start()
    before, pairs = term(rig), set()
    rig.send(traffic(random.Random(3), 5000, pairs))
    rig.drain()
    rig.assert_likes(pairs)
    assert term(rig) == before


def test_the_daemon_goes_on_after_flushall(rig):
    rig.start()
    rig.send([function("like", "post", 1, 1)])
    rig.wait()
    rig.redis.flushall()
    rig.call("like", "post", 1, 2)
    rig.wait()
    rig.assert_likes({(1, 1), (1, 2)})
    assert rig.call("likes", "post", 1, 1) == [[1, 2]]
    rig.logs("Redis has lost data")
    assert rig.status("redis_lost_at") is not None


def test_new_entries_below_the_checkpoint_are_stored(rig):
    rig.redis.xadd(STREAM, {"op": "like", "type": "post", "id": 1, "user": 1}, id="9" * 13 + "-0")
    rig.drain()
    rig.redis.delete(STREAM)
    rig.send([event("like", "post", 1, 2)])
    rig.drain()
    rig.assert_likes({(1, 1), (1, 2)})


@pytest.mark.parametrize("stored_before", [False, True])
def test_writes_that_someone_trims_away_leave_the_cache(bare, layout, stored_before):
    bare.set_up(layout)
    bare.start()
    bare.send([event("unlike", "post", 9, 9)] * stored_before)
    bare.wait()
    bare.call("likes", "post", 1, 5)
    bare.stop()
    bare.send([function("like", "post", 5, 1), function("like", "post", 5, 2)])
    bare.redis.xtrim(STREAM, maxlen=1, approximate=False)
    bare.start()
    bare.wait()
    bare.assert_likes({(5, 2)})
    assert bare.call("likes", "post", 1, 5) == [[0, 1]]
    assert bare.redis.keys(f"{STREAM}:overlay*") == []
    assert bare.log.read_text().count("Redis has lost data") == 1


@pytest.mark.parametrize("followed", [False, True])
def test_a_stream_that_is_deleted_before_its_first_flush_is_a_loss_too(rig, followed):
    rig.drain()
    rig.once("like", "post", 5, 1)
    rig.redis.delete(STREAM)
    rig.send([event("like", "post", 1, 2)] * followed)
    rig.start()
    rig.wait()
    assert rig.call("likes", "post", 1, 5) == [[0, 0]]
    assert rig.log.read_text().count("Redis has lost data") == 1


def test_the_stream_is_deleted_under_load(rig):
    rig.start()
    rig.send([event("like", "post", 1, 1)])
    rig.wait()
    commands = traffic(random.Random(4), 6000, set(), ways=[function])
    rig.send(commands[:3000] + [("DEL", STREAM)] + commands[3000:])
    rig.wait()
    pairs = set(rig.sql("SELECT post_id, user_id FROM post_like"))
    rig.assert_likes(pairs)
    assert set(rig.redis.keys("POST_USERID:*")) <= {f"POST_USERID:{p}-{u}" for p, u in pairs}
    for post, count in rig.sql("SELECT id, like_count FROM post"):
        assert rig.redis.get(f"POSTID:{post}") in (None, str(count))
    assert len(rig.log.read_text().splitlines()) < 10


def test_a_lost_write_leaves_the_cache_although_a_new_entry_has_its_id(rig):
    rig.send([event("like", "post", 1, 1)])
    rig.drain()
    rig.once("like", "post", 5, 1)
    reused = rig.redis.xrevrange(STREAM, count=1)[0][0]
    rig.redis.delete(STREAM)
    rig.redis.xadd(STREAM, {"op": "like", "type": "post", "id": 6, "user": 2}, id=reused)
    trap = rig.trap("before-transaction")
    rig.start()
    rig.logs("the cache is refreshed")
    trap.release()
    rig.wait()
    assert rig.call("likes", "post", 1, 5) == [[0, 0]]


def test_redis_comes_back_from_an_older_snapshot(rig):
    rig.start()
    rig.send([function("like", "post", 1, 1)])
    rig.wait()
    rig.redis.save()
    rig.send([function("unlike", "post", 1, 1), function("like", "post", 1, 2)])
    rig.send([function("like", "post", 1, 3)])
    rig.wait()
    with rig.redis_server.down(signal.SIGKILL):
        pass
    rig.wait()
    rig.logs("Redis has lost data")
    until(lambda: rig.call("likes", "post", 1, 1), [[0, 2]])
    rig.assert_likes({(1, 2), (1, 3)})


def test_events_that_a_snapshot_brings_back_do_not_undo_later_ones(rig):
    rig.send([event("like", "post", 1, 1)])
    rig.drain()
    entry = rig.send([event("like", "song", 1, 1), event("unlike", "post", 1, 1)])[-1]
    rig.redis.save()
    rig.send([event("like", "post", 1, 1)])
    rig.drain()
    until(lambda: time.time() > int(entry[:10]) + 3)  # Redis knows its uptime in seconds.
    with rig.redis_server.down(signal.SIGKILL):
        pass
    rig.send([event("like", "post", 2, 2)])
    rig.drain()
    rig.assert_likes({(1, 1), (2, 2)})
    assert rig.status("dead") == 1


def test_the_daemon_goes_on_after_xdel_of_the_last_stored_entry(rig):
    rig.start()
    entry = rig.send([event("like", "post", 1, 1), event("like", "song", 1, 1)])[-1]
    rig.wait()
    rig.redis.xdel(STREAM, entry)
    rig.send([event("like", "post", 1, 2)])
    rig.wait()
    rig.assert_likes({(1, 1), (1, 2)})


@pytest.mark.parametrize("followed", [False, True])
def test_a_write_whose_entry_is_deleted_leaves_the_cache(rig, followed):
    rig.send([event("like", "post", 1, 1)])
    rig.drain()
    rig.once("like", "post", 5, 1)
    rig.redis.xdel(STREAM, rig.redis.xrevrange(STREAM, count=1)[0][0])
    rig.send([event("like", "post", 1, 2)] * followed)
    rig.start()
    rig.wait()
    assert rig.call("likes", "post", 1, 5) == [[0, 0]]
    assert rig.log.read_text().count("Redis has lost data") == 1


def test_a_daemon_with_the_wrong_redis_gives_up(rig):
    rig.start()
    rig.configure(redis="db = 1;")
    assert "another Redis" in rig.complaint("run", code=2)
    rig.configure()
    rig.send([event("like", "post", 1, 1)])
    rig.wait()
    rig.assert_likes({(1, 1)})


def test_a_rollback_past_another_daemons_epoch_is_not_taken_for_the_wrong_redis(rig):
    rig.configure('lease = "500ms";')
    rig.drain()
    rig.redis.flushall()
    first = rig.start()  # Its first term begins with a loss, as it would with the wrong Redis.
    rig.wait()
    rig.redis.save()
    first.send_signal(signal.SIGSTOP)
    rig.redis.delete(STREAM)
    rig.launch()
    until(lambda: rig.log.read_text().count("leading"), 2)
    seen = rig.log.read_text().count("standing by")
    first.send_signal(signal.SIGCONT)
    until(lambda: rig.log.read_text().count("standing by") > seen)
    with rig.redis_server.down(signal.SIGKILL):
        rig.stop()
    rig.send([event("like", "post", 1, 1)])
    rig.cli("wait", "--timeout", "20s")
    rig.assert_likes({(1, 1)})


def test_a_snapshot_from_before_many_batches_is_only_settled_again(bare, layout):
    bare.set_up(layout + "batch_size = 100;")
    bare.drain()
    pairs = set()
    bare.send(traffic(random.Random(5), 2000, pairs, posts=5))
    bare.redis.save()
    bare.drain()
    with bare.redis_server.down(signal.SIGKILL):
        pass
    bare.start()
    bare.wait()
    bare.assert_likes(pairs)
    counts = [count for _, count in bare.call("likes", "post", "", *range(1, 6))]
    assert counts == [sum(post == p for p, _ in pairs) for post in range(1, 6)]


def test_the_daemon_stops_storing_when_mysql_goes_back(rig):
    rig.start()
    rig.send([event("like", "post", 1, 1)])
    rig.wait()
    position = rig.value("SELECT position FROM likesync_checkpoint")
    rig.send([event("like", "post", 1, 2)])
    rig.wait()
    rig.sql("UPDATE likesync_checkpoint SET position = %s", [position])
    rig.reach("restored")
    rig.once("like", "post", 1, 3)
    assert "restored" in rig.complaint("wait", "--timeout", "200ms", code=1)
    assert "restored" in rig.complaint("run", "--drain", code=1)
    rig.assert_likes({(1, 1), (1, 2)})
