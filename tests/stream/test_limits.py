"""What limits the stream's size: retention, the backlog limit, and Redis's memory limit."""
import random

import pytest
import redis
from harness.deployment import STREAM, event, function, traffic
from harness.servers import until


def test_a_full_redis_refuses_writes_but_is_drained_and_freed(rig):
    pairs = set()
    rig.send(traffic(random.Random(7), 40000, pairs, users=20, ways=[event]))
    rig.redis.config_set("maxmemory", rig.redis.info("memory")["used_memory"] - 300_000)
    with pytest.raises(redis.ResponseError, match="OOM|maxmemory"):
        rig.once("like", "post", 1, 999)
    assert rig.once("likes", "post", 999, 1) == [[None, None]]
    rig.start()
    rig.wait()
    rig.assert_likes(pairs)
    until(lambda: rig.redis.xlen(STREAM) < 1000)
    rig.logs("nearly full")


def test_functions_stop_at_the_backlog_limit_and_plain_events_pass(bare):
    bare.set_up("backlog_limit = 3;")
    for first in (1, 11):
        bare.send(function("like", "post", 1, user) for user in range(first, first + 3))
        with pytest.raises(redis.ResponseError, match="^BACKLOG"):
            bare.once("like", "post", 1, 99)
        bare.send([event("like", "post", 2, first)])
        bare.drain()
    bare.assert_likes({(1, user) for user in (1, 2, 3, 11, 12, 13)} | {(2, 1), (2, 11)})


@pytest.mark.parametrize("setting", ['retain_for = "0s";', "retain_events = 200;"])
def test_only_settled_entries_are_trimmed(bare, setting):
    bare.set_up(setting + "batch_size = 300;")
    bare.start()
    pairs = set()
    bare.send(traffic(random.Random(8), 10000, pairs))
    bare.wait()
    until(lambda: bare.redis.xlen(STREAM) <= 300)
    bare.assert_likes(pairs)
    assert bare.status("backlog", "redis_lost_at") == (0, None)
