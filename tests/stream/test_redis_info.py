"""What likesync learns from Redis's INFO, and how it asks."""
import socket

from harness.deployment import STREAM, event, function
from harness.servers import RedisServer, until


def test_only_the_program_calls_info_and_never_a_function(rig):
    rig.send([function("like", "post", 1, 1)])
    with rig.redis.monitor() as monitor:
        rig.drain()
        rig.sql("UPDATE likesync_checkpoint SET position = '99999999999999-0'")  # as in a rollback
        rig.drain()
        rig.redis.echo("done")
        callers = set()
        while (seen := monitor.next_command())["command"] != "ECHO done":
            if seen["command"].upper().startswith("INFO"):
                callers.add(seen["client_type"])
    assert callers == {"unix"}


def test_the_buffer_of_a_stalled_replica_does_not_make_redis_full(rig):
    rig.send(event("like", "post", 1, user) for user in range(1, 1001))
    rig.drain()
    with socket.socket(socket.AF_UNIX) as replica:
        rig.redis.config_set("repl-diskless-sync-delay", 0)
        replica.connect(rig.redis_server.socket)
        replica.sendall(b"SYNC\r\n")
        until(lambda: rig.redis.info().get("slave0", {}).get("state") in ("send_bulk", "online"))
        for _ in range(30):
            rig.redis.set("filler", "x" * 2**20)
        rig.redis.config_set("maxmemory", "20mb")
        assert rig.redis.info()["used_memory"] > 20 * 2**20
        assert "nearly full" not in rig.run("run", "--drain").stderr
    assert rig.redis.xlen(STREAM) == 1000


def test_check_reads_a_long_info_to_its_end(bare):
    options = ["--cluster-enabled", "yes", "--cluster-port", "0"]
    with RedisServer(*options) as server, server.connect() as client:
        errors = client.pipeline(transaction=False)
        for kind in range(120):  # INFO has a line for each kind of error, before `cluster_enabled`.
            errors.eval(f"return redis.error_reply('E{kind:027} text')", 0)
        errors.execute(raise_on_error=False)
        client.set_response_callback("INFO", str)
        assert client.info().index("cluster_enabled") > 8192
        bare.redis_server = server
        bare.configure()
        assert "cluster mode" in bare.run("check", code=1).stdout
