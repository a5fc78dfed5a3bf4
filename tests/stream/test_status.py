"""`likesync status`: the backlog, the lag and the rates."""
import json
import subprocess
import time

from harness.deployment import STREAM, event
from harness.servers import until


def test_status_follows_the_backlog(rig):
    assert rig.status("state", "backlog", "dead", "lag_ms") == ("stopped", 0, 0, 0)
    old_ms = int(time.time() * 1000) - 60000
    rig.redis.xadd(STREAM, {"op": "like", "type": "post", "id": 1, "user": 1}, id=f"{old_ms}-0")
    rig.send([event("like", "post", 1, 2)])
    assert rig.status("backlog", "retained_since") == (2, old_ms)
    assert rig.status("lag_ms") >= 60000
    assert "backlog 2" in rig.stderr_of("wait", "--timeout", "50ms", code=1)
    rig.start()
    rig.wait()
    assert rig.status("state", "backlog", "lag_ms", "retained_since") == ("running", 0, 0, old_ms)
    rig.stop()
    rig.send([event("like", "post", 1, 3)])
    assert rig.status("state", "backlog") == ("stopped", 1)


def test_status_watch_prints_a_line_each_time(rig):
    command = [rig.program, "status", "--watch", "--json", "-c", rig.config]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watch:
        assert json.loads(watch.stdout.readline())["backlog"] == 0
        rig.send([event("like", "post", 1, 1)])
        until(lambda: json.loads(watch.stdout.readline())["backlog"], 1)
        watch.stdout.close()
        assert watch.wait(timeout=10) == 0


def test_status_watch_shows_rates_and_the_time_left(bare):
    bare.set_up('batch_size = 100; flush_interval = "1h";')
    bare.send(event("like", "post", 1, user) for user in range(99))
    command = [bare.program, "status", "--watch", "--json", "-c", bare.config]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watch:

        def look_for(backlog):
            return next(s for s in map(json.loads, watch.stdout) if s["backlog"] == backlog)

        assert look_for(99)["drain_ms"] is None
        bare.start()  # It flushes once.
        bare.wait()
        bare.send(event("like", "post", 2, user) for user in range(9))
        status = look_for(9)
        watch.kill()
    assert status["out_per_s"] > status["in_per_s"] > 0
    assert 0 < status["drain_ms"] < 10_000
