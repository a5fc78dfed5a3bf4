"""How the daemon notices that Redis was flushed or rolled back, or that MySQL was restored."""
import random
import signal
import time

from harness.deployment import STREAM, event, function, traffic
from harness.servers import until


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


def test_a_daemon_with_the_wrong_redis_gives_up(rig):
    rig.start()
    rig.configure(redis="db = 1;")
    assert "another Redis" in rig.stderr_of("run", code=2)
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


def test_the_daemon_stops_storing_when_mysql_is_restored(rig):
    rig.start()
    rig.send([event("like", "post", 1, 1)])
    rig.wait()
    position = rig.value("SELECT position FROM likesync_checkpoint")
    rig.send([event("like", "post", 1, 2)])
    rig.wait()
    rig.sql("UPDATE likesync_checkpoint SET position = %s", [position])
    rig.reach("restored")
    rig.once("like", "post", 1, 3)
    assert "restored" in rig.stderr_of("wait", "--timeout", "200ms", code=1)
    assert "restored" in rig.stderr_of("run", "--drain", code=1)
    rig.assert_likes({(1, 1), (1, 2)})
