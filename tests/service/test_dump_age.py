"""The metrics that tell whether the stream reaches back to the last dump."""
import time

from harness.deployment import STREAM, event
from harness.monitoring import scrape, shows
from harness.servers import until


def test_dumped_records_the_time(bare, port):
    bare.start()
    shows(port, dump_timestamp_seconds=0)
    assert bare.cli("dumped", 1700000000) == ""
    shows(port, dump_timestamp_seconds=1700000000)
    for wrong in ("yesterday", time.time_ns() // 10**6):
        assert "epoch seconds" in bare.stderr_of("dumped", wrong, code=2)


def test_the_stream_is_complete_since_the_last_event_that_it_lacks(bare, port):
    bare.redis.config_set("stream-node-max-entries", 1)  # The daemon trims whole nodes.
    bare.redis.xadd(STREAM, {"op": "like", "type": "post", "id": 1, "user": 1}, id="50000-0")
    bare.send([event("like", "post", 1, 2)])
    point = bare.break_at("before-transaction")
    bare.start()
    shows(port, backlog_events=2, complete_since_timestamp_seconds=0)

    point.release()
    shows(port, complete_since_timestamp_seconds=50)
    assert scrape(port)["retained_since_timestamp_seconds"] > 50

    before = int(time.time())
    bare.redis.flushall()
    until(lambda: scrape(port).get("complete_since_timestamp_seconds", 0) >= before)
