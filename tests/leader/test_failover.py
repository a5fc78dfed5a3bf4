"""Another daemon, another Redis or another MySQL takes over."""
import contextlib
import random
import signal

import pytest
from harness.deployment import event, function, traffic
from harness.proxy import Proxy
from harness.servers import MysqlServer, RedisServer, TcpRedisServer, free_port, until


@pytest.fixture
def redis_server():
    with TcpRedisServer() as server:
        yield server


@pytest.fixture
def replica(rig):
    with TcpRedisServer() as server:
        server.follow(rig.redis_server)
        yield server
        while rig.daemons:
            rig.stop()


@contextlib.contextmanager
def through_proxy(rig, server):
    path = rig.folder / "proxy"
    with Proxy(server.socket, path) as proxy:
        rig.config.write_text(rig.config.read_text().replace(server.socket, str(path)))
        yield proxy


class Sentinel(RedisServer):
    def __init__(self, primary):
        super().__init__()
        self.port = free_port()
        (self.folder / "sentinel.conf").write_text(
            f"bind 127.0.0.1\nport {self.port}\nunixsocket {self.socket}\ndir {self.folder}\n"
            "requirepass watchword\n"
            f"sentinel monitor main 127.0.0.1 {primary.port} 1\n"
            "sentinel down-after-milliseconds main 1000\nsentinel failover-timeout main 2000\n"
        )

    def command(self):
        return [super().command()[0], self.folder / "sentinel.conf", "--sentinel"]

    def connect(self):
        return super().connect(password="watchword")

    def ask(self, *words):
        with self.connect() as connection:
            return connection.execute_command("SENTINEL", *words)


def use_sentinel(rig, sentinel, master="main"):
    hosts = f'["127.0.0.1:{free_port()}", "127.0.0.1:{sentinel.port}"]'  # The first is down.
    setting = f'sentinel = {{ master = "{master}"; hosts = {hosts}; password = "watchword"; }};'
    rig.configure()
    text = rig.config.read_text()
    rig.config.write_text(text.replace(f'socket = "{rig.redis_server.socket}";', setting))


def assert_goes_on(rig, pairs):
    rig.send(traffic(random.Random(9), 1000, pairs))
    rig.wait()
    rig.assert_likes(pairs)
    assert rig.status("dead") == 0


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_a_standby_takes_over_from_the_middle_of_a_transaction(rig, how):
    leader = rig.start()
    rig.launch()
    rig.logs("standing by")
    point = rig.break_at("before-commit")
    rig.once("like", "post", 1, 999)
    point.wait()
    leader.send_signal(how)
    assert_goes_on(rig, {(1, 999)})
    rig.daemons.reverse()
    rig.kill()


@pytest.mark.parametrize("old_one", ["dies", "goes on answering"])
def test_the_daemon_follows_sentinel(rig, replica, old_one):
    with Sentinel(rig.redis_server) as sentinel:
        use_sentinel(rig, sentinel, "other")
        assert "knows no master" in rig.stderr_of("wait", code=3)
        use_sentinel(rig, sentinel)
        rig.start()
        pairs = set()
        assert_goes_on(rig, pairs)
        replica.follow(rig.redis_server)
        until(lambda: "master-link-status', 'ok" in str(sentinel.ask("REPLICAS", "main")))
        if old_one == "dies":
            rig.redis_server.stop(signal.SIGKILL)
        else:
            sentinel.ask("FAILOVER", "main")
        until(lambda: sentinel.ask("GET-MASTER-ADDR-BY-NAME", "main")[1], str(replica.port))
        rig.redis = replica.connect()
        assert_goes_on(rig, pairs)
        assert rig.status("redis_restarted_at") is not None
        assert rig.log.read_text().count("restarted or failed over") == 1


def test_the_daemon_leaves_a_demoted_redis_and_reports_what_the_replica_lacked(rig, replica):
    with through_proxy(rig, rig.redis_server) as proxy:
        rig.start()
        rig.send([function("like", "post", 1, 998)])
        rig.wait()
        replica.follow(rig.redis_server)
        promoted = replica.connect()
        promoted.replicaof("NO", "ONE")
        rig.send([function("like", "post", 1, 999)])
        rig.wait()
        proxy.target = replica.socket
        rig.redis.replicaof("127.0.0.1", replica.port)
        rig.redis = promoted
        assert_goes_on(rig, {(1, 998), (1, 999)})
        assert rig.call("likes", "post", 999, 1)[0][0] == 1
        assert rig.log.read_text().count("Redis has lost data") == 1


def test_the_daemon_leaves_a_read_only_mysql_for_the_writable_one(rig):
    pairs = set()
    with through_proxy(rig, rig.mysql_server) as proxy, MysqlServer() as promoted:
        rig.start()
        assert_goes_on(rig, pairs)
        with rig.mysql_global("read_only", 1):
            dump = rig.dump()
            old = rig.mysql_server, rig.mysql
            rig.mysql_server, rig.mysql = promoted, promoted.connect()
            rig.create_database()
            rig.load(dump)
            proxy.target = promoted.socket
            assert_goes_on(rig, pairs)
            rig.stop()
            rig.mysql_server, rig.mysql = old


def test_a_commit_whose_reply_is_lost_counts_once(bare, layout):
    bare.set_up(layout)
    with through_proxy(bare, bare.mysql_server) as proxy:
        bare.start()
        assert bare.call("received", 1001) == 0
        proxy.lose("COMMIT", "close")
        bare.send([function("like", "post", 1, 1), event("like", "post", 404, 1)])
        until(lambda: proxy.faults, [])
        bare.wait()
        bare.assert_likes({(1, 1)})
        assert bare.call("likes", "post", 1, 1) == [[1, 1]]
        assert (bare.call("received", 1001), bare.status("dead")) == (1, 1)


def test_idle_connections_that_are_dropped_cost_nothing(rig):
    with through_proxy(rig, rig.mysql_server) as proxy:
        rig.start()
        rig.call("likes", "post", 1, 1)
        proxy.cut()
        rig.redis.client_kill_filter(_type="normal", skipme=True)
        rig.redis.client_kill_filter(_type="pubsub")
        assert rig.call("likes", "post", 1, 2) == [[0, 0]]
        assert_goes_on(rig, set())
        assert rig.status("redis_lost_at", "redis_restarted_at") == (None, None)


def test_a_daemon_that_no_longer_leads_lets_no_messages_pile_up_in_redis(rig):
    def listeners():
        return len(rig.redis.client_list("pubsub"))

    rig.start()
    until(listeners, 1)
    rig.cli("pause")
    until(listeners, 0, seconds=10)
    rig.cli("resume")
    until(listeners, 1)
