"""What one caller's trouble costs the others.

These parts use only the public functions, so they also run on another release's program:

    PYTHONPATH=tests python3 tests/bench/bench.py PROGRAM flood locked_table expiry

The figures are kept in PROGRAM's folder.
"""
import contextlib
import itertools
import statistics
import threading
import time

import redis
from bench_deployment import encode, timed
from harness import login
from harness.deployment import STREAM, function
from harness.layouts import SETS, with_ttl
from harness.servers import until

MADE_UP = 10**9
SAMPLES = 20

# For each flood: its function, the arguments before and after the ids, the ids in a call and in all
FLOODS = {
    "ids": ("likes", ["post", ""], [], 500, 200_000),
    "lists": ("followers", ["user", ""], [0, 10], 1, 50_000),
    "tickets": ("ticket_lookup", [], [], 1, 50_000),
}


def set_up(rig):
    """Returns the ids of real, cold posts, users and tickets."""
    rig.reset()
    rig.sql(login.TICKETS)
    rig.configure("tickets = {};")
    ids = range(1, 1000)
    rig.insert("follow (user_id, entity_type, entity_id)", [(7, 3, id) for id in ids])
    for id in ids:
        login.store_ticket(rig, str(id))
    rig.start()
    return iter(ids)


def wait_ms(rig, kind, id):
    """The wait of a real user, who asks again every 2 ms for as long as it takes."""
    name, before, after, _, _ = FLOODS[kind]
    start = time.perf_counter()
    while True:
        try:
            if rig.once(name, *before, id, *after) != [[0, None]]:
                return 1000 * (time.perf_counter() - start)
        except redis.ResponseError as error:
            assert str(error).startswith("COLD")
        time.sleep(0.002)


def idle_wait_ms(rig, kind, real):
    return statistics.median(wait_ms(rig, kind, next(real)) for _ in range(SAMPLES))


def crawl(kind, first):
    """The encoded calls of one flood."""
    name, before, after, page, count = FLOODS[kind]
    return [
        encode(*function(name, *before, *range(id, id + page), *after))
        for id in range(first, first + count, page)
    ]


def send(rig, calls):
    """About 500 ids at a time, each lot once Redis has run the last."""
    step = max(len(calls) // 400, 1)
    for start in range(0, len(calls), step):
        with rig.pipe() as pipe:
            pipe.sendall(b"".join(calls[start : start + step]))


def flood(rig, record, repeats):
    """The longest wait while a crawler asks, or just after a second one has finished."""
    for kind, _ in itertools.product(FLOODS, range(repeats)):
        real = set_up(rig)
        idle = idle_wait_ms(rig, kind, real)
        crawler = threading.Thread(target=send, args=(rig, crawl(kind, MADE_UP)))
        last, waits = crawl(kind, 2 * MADE_UP), []
        crawler.start()
        while crawler.is_alive():
            time.sleep(0.05)
            waits.append(wait_ms(rig, kind, next(real)))
        send(rig, last)
        waits.append(wait_ms(rig, kind, next(real)))
        record(f"flood/{kind}", max(waits) / idle)
        record(f"flood/{kind}/longest wait in ms", max(waits))


def locked_table(rig, record, repeats):
    """The longest wait for a post's count, while others ask for the counts of a locked table."""
    for _ in range(repeats):
        real = set_up(rig)
        idle, waits = idle_wait_ms(rig, "ids", real), []
        with contextlib.closing(rig.mysql_server.connect("forum")) as application:
            application.cursor().execute("LOCK TABLES comment WRITE")
            end = time.monotonic() + 2
            while time.monotonic() < end:
                rig.once("likes", "comment", "", 1)
                time.sleep(0.01)
                waits.append(wait_ms(rig, "ids", next(real)))
        record("flood/locked", max(waits) / idle)
        record("flood/locked/longest wait in ms", max(waits))


def expiry(rig, record, repeats):
    """Redis's longest stall while a set of a million ends its life, beside a DEL of that set."""
    key = "like:entity:1:1"
    rig.reset(with_ttl(SETS, "6s") + 'keep_cached = "never";')
    rig.load_file(rig.write_file((1, n) for n in range(10**6)), "post_like (post_id, user_id)")
    rig.start()

    def load():
        until(lambda: time.sleep(0.05) or rig.once("likes", "post", "", 1), [[0, 10**6]], 120)

    for _ in range(repeats):
        load()
        baseline = timed(rig.redis.delete, key)
        rig.redis.delete(f"{STREAM}:marker:{key}")
        load()
        end, stalls = time.monotonic() + rig.redis.pttl(key) / 1000 + 0.5, []
        while time.monotonic() < end:
            stalls.append(timed(rig.redis.exists, key))
            time.sleep(0.001)
        record("expiry", 100 * max(stalls) / baseline)
        record("expiry/longest stall in ms", 1000 * max(stalls))
