"""The daemon and the commands while Redis or MySQL is down or frozen."""
import random
import signal

import pytest
from harness.deployment import assert_recovers, event, traffic


def test_writes_go_on_while_mysql_is_down(rig):
    rig.start()
    pairs = set()
    with rig.mysql_server.down(signal.SIGKILL):
        rig.send(traffic(random.Random(1), 1000, pairs))
        rig.reach("waiting")
        assert rig.status("state", "backlog", "dead") == ("waiting", 1000, None)
        assert "MySQL" in rig.stderr_of("run", "--drain", code=3)
    assert_recovers(rig, pairs)
    rig.logs("sync goes on")
    assert len(rig.log.read_text().splitlines()) < 15


def test_the_daemon_waits_for_both_servers_at_its_start(rig):
    with rig.mysql_server.down(), rig.redis_server.down():
        rig.launch()
        rig.logs("is held up")
        assert "Redis" in rig.stderr_of("status", code=3)
    rig.call("like", "post", 1, 1)
    assert_recovers(rig, {(1, 1)})


def test_status_answers_while_redis_is_down(rig):
    with rig.redis_server.down():
        assert rig.status("state", "backlog", "lag_ms", "dead") == ("unknown", None, None, 0)
        assert "Redis" in rig.stderr_of("wait", code=3)
        assert "Redis" in rig.stderr_of("like", "post", 1, 1, code=3)


def test_nothing_is_lost_when_a_persistent_redis_is_killed(rig):
    rig.redis_server.options += ["--appendonly", "yes", "--appendfsync", "always"]
    with rig.redis_server.down():
        pass
    rig.start()
    pairs = set()
    rig.send(traffic(random.Random(2), 5000, pairs))
    with rig.redis_server.down(signal.SIGKILL):
        pass
    assert_recovers(rig, pairs)
    assert "lost data" not in rig.log.read_text()


@pytest.mark.parametrize("outage", ["down", "frozen"])
@pytest.mark.parametrize("server", ["redis_server", "mysql_server"])
def test_sigterm_stops_the_daemon_whatever_a_server_does(rig, server, outage):
    rig.start()
    point = rig.break_at("before-transaction")
    rig.send([event("like", "post", 1, 1)])
    point.wait()
    with getattr(getattr(rig, server), outage)():
        point.release()
        rig.stop()


@pytest.mark.parametrize("server", ["redis_server", "mysql_server"])
def test_a_frozen_server_times_out_and_the_daemon_recovers(rig, server):
    rig.configure(redis='timeout = "500ms";', mysql='timeout = "1s";')
    rig.start()
    with getattr(rig, server).frozen():
        rig.logs("sync is held up")
    rig.send([event("like", "post", 1, 1)])
    assert_recovers(rig, {(1, 1)})
