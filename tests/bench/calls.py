"""What an application waits for."""
import bisect
import signal
import statistics
import threading
import time
from pathlib import Path

from bench_deployment import as_function, percentile, timed
from drains import drain, prepare
from harness.deployment import STREAM, event, function
from harness.layouts import SETS
from harness.servers import until
from workloads import POSTS, ZIPF, pairs_after

PAGE_POSTS, VIEWER = 1000, 7  # as in client.c
CLIENTS, DELAY_US = 4, 500
CALLS = {"ping": 5000, "gets": 200, "mget": 8000, "page": 8000, "recipe": 2500, "like": 10_000}
FLUSH_INTERVAL_MS = 50
PACED_SECONDS = 8
WATCH_EVERY_MS = 5  # More often would take a noticeable share of a core from the servers.


def warm_pages(rig):
    rig.reset()
    rig.start()
    rig.send(function("like", "post", post, VIEWER) for post in range(1, PAGE_POSTS, 10))
    rig.wait()
    for first in range(1, PAGE_POSTS, 500):
        rig.call("likes", "post", VIEWER, *range(first, first + 500))
    rig.stop()


def round_trips(rig, record, repeats):
    """With no daemon, which would share the cores with the clients and Redis."""
    port = rig.redis.config_get("port")["port"]
    for _ in range(repeats):
        warm_pages(rig)
        with rig.redis_on_its_own_core():
            runs = [rig.client(mode, CLIENTS, n, DELAY_US, port=port) for mode, n in CALLS.items()]
        assert rig.status("backlog") == CALLS["like"]
        rates, delays_us, core_shares = zip(*runs)
        rate = dict(zip(CALLS, rates))
        for ours, theirs in (("like", "recipe"), ("page", "mget"), ("page", "gets")):
            record(f"delayed/{ours}/{theirs}", rate[ours] / rate[theirs])
        record("delayed/likes", rate["like"])
        record("delayed/pages", rate["page"])
        record("delayed/delay", max(delays_us))
        record("delayed/ping", 1e6 * CLIENTS / rate["ping"])
        record("delayed/client", 100 * max(core_shares))


def send_paced(rig, commands, rate):
    start, sent = time.perf_counter(), 0
    with rig.pipe() as pipe:
        while sent < len(commands):
            due = int((time.perf_counter() - start) * rate)
            pipe.sendall(b"".join(commands[sent:due]))
            sent = due
            time.sleep(0.001)


def entry_of(text):
    return tuple(map(int, text.split("-")))


def watch_checkpoint(rig, writer):
    """Returns its positions, and when each was seen, until it passes the writer's last entry."""
    positions, seen_ms, cursor, last = [], [], rig.mysql.cursor(), None
    while not last or positions[-1] < last:
        cursor.execute("SELECT position FROM likesync_checkpoint")
        positions.append(entry_of(cursor.fetchone()[0].decode()))
        seen_ms.append(time.time() * 1000)
        if not last and not writer.is_alive():
            last = entry_of(rig.redis.xrevrange(STREAM, count=1)[0][0])
        time.sleep(WATCH_EVERY_MS / 1000)
    return positions, seen_ms


def latency_ms(rig, rate):
    """The p99 from an entry's time until another connection sees the checkpoint pass it."""
    events = ZIPF.events[: int(rate * PACED_SECONDS)]
    commands = [as_function("like", event) for event in events]
    rig.reset(f'flush_interval = "{FLUSH_INTERVAL_MS}ms";')
    rig.start()
    writer = threading.Thread(target=send_paced, args=(rig, commands, rate))
    writer.start()
    positions, seen_ms = watch_checkpoint(rig, writer)
    rig.stop()
    rig.verify(ZIPF, pairs_after(events))
    entries = [entry_of(id) for id, _ in rig.redis.xrange(STREAM)]
    waits = [seen_ms[bisect.bisect_left(positions, entry)] - entry[0] for entry in entries]
    return percentile(waits, 0.99)


def latency(rig, record, repeats):
    """Each repeat takes its rate from a drain just before it."""
    with rig.another() as drained:
        prepare(drained, ZIPF)
        for _ in range(repeats):
            rate = ZIPF.size / drain(drained, ZIPF)[0] / 5
            record("latency", latency_ms(rig, rate) / FLUSH_INTERVAL_MS)
            record("latency/rate", rate)


def cold(rig, record, repeats):
    rig.reset()
    rig.start()
    for repeat in range(repeats):
        posts = (POSTS + 1 + 1000 * repeat, 1000, 2000)
        ours, theirs = (statistics.median(rig.client(mode, *posts)) for mode in ("cold", "point"))
        record("cold/idle", ours / theirs)
        record("cold/microseconds", ours)


def large_set(rig, record, repeats):
    rig.reset(SETS)
    rig.load_file(rig.write_file((1, n) for n in range(10**6)), "post_like (post_id, user_id)")
    rig.start()
    for _ in range(repeats):
        rig.redis.unlink("like:entity:1:1")
        with rig.slowest_call() as slowest:
            while rig.once("likes", "post", "", 1) != [[0, 10**6]]:
                time.sleep(0.05)
        record("slowest/set", slowest[0])


def measure_idle(rig, daemon):
    """Returns the daemon's share of a core, in percent, and its statements a second."""

    def used():
        tasks = Path(f"/proc/{daemon.pid}/task").glob("*/schedstat")
        seconds = sum(int(task.read_text().split()[0]) for task in tasks) / 1e9
        return seconds, int(rig.sql("SHOW GLOBAL STATUS LIKE 'Questions'")[0][1])

    before = used()
    time.sleep(5)
    after = used()
    return 100 * (after[0] - before[0]) / 5, (after[1] - before[1] - 1) / 5


def idle(rig, record, repeats):
    rig.reset()
    daemon = rig.start()
    for _ in range(repeats):
        share, statements = measure_idle(rig, daemon)
        record("idle/cpu", share)
        record("idle/statements", statements)


def takeover(rig, record, repeats):
    """From a signal to a busy leader until its standby leads."""
    rig.reset()
    for number in range(2 * repeats):
        name, how = [("killed", signal.SIGKILL), ("frozen", signal.SIGSTOP)][number % 2]
        leader = rig.start()
        rig.launch()
        term = rig.value("SELECT term FROM likesync_checkpoint")
        with rig.redis.pipeline() as together:
            for post in range(1, 30_000):
                together.execute_command(*event("like", "post", post, number))
            together.execute()
        busy = "SELECT COUNT(*) FROM information_schema.processlist WHERE info LIKE 'INSERT%'"
        until(lambda: rig.value(busy), 1)
        leader.send_signal(how)
        led = f"SELECT COUNT(*) FROM likesync_checkpoint WHERE term > {term}"
        record(f"takeover/{name}", timed(until, lambda: rig.value(led), 1))
        rig.wait()
        rig.verify_counters()
        rig.stop()
        rig.kill()
