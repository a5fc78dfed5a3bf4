"""What a call costs Redis in CPU time.

The two sides of a ratio take turns, a pipeline at a time, so that a change in the machine's speed
affects both.
"""
import collections
import socket
from pathlib import Path

from bench_deployment import as_function, encode
from calls import PAGE_POSTS, VIEWER, warm_pages
from harness.deployment import STREAM, function
from harness.release import build_release
from harness.servers import RedisServer
from workloads import ZIPF, pairs_after

LIKES, SCRIPT_LIKES, LIKES_PER_TURN = 200_000, 20_000, 1000
PAGES, PAGES_PER_TURN, PAGE_SIZE = 10_000, 100, 20


def cpu_microseconds(redis):
    info = redis.info("cpu")
    return 1e6 * (info["used_cpu_user"] + info["used_cpu_sys"])


class Meter:
    """Sends pipelines to one server, and adds up the CPU time that the server spends on them."""

    def __init__(self, server):
        self.server, self.redis, self.microseconds = server, server.connect(), 0

    def send(self, commands):
        """Returns the replies as Redis encoded them. None of them is an error."""
        end, replies = b"+PONG\r\n", b""
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(self.server.socket)
            request = b"".join(commands) + encode("PING")
            before = cpu_microseconds(self.redis)
            connection.sendall(request)
            while not replies.endswith(end):
                received = connection.recv(1 << 20)
                assert received, "Redis closed the connection"
                replies += received
            self.microseconds += cpu_microseconds(self.redis) - before
        errors = [line for line in replies.split(b"\r\n") if line.startswith(b"-")]
        assert not errors, errors[0]
        return replies.removesuffix(end)


def in_turns(items, size):
    return [items[start : start + size] for start in range(0, len(items), size)]


class Recipe:
    """The hand-written like. It keeps the counts that an application would get from its GET."""

    def __init__(self):
        self.counts = collections.Counter()

    def commands(self, event):
        adds, post, user = event
        flag, count = f"POST_USERID:{post}-{user}", f"POSTID:{post}"
        self.counts[count] = max(self.counts[count] + (1 if adds else -1), 0)
        reads = encode("EXISTS", flag) + encode("GET", count)
        writes = encode("SET", count, self.counts[count], "EX", 600)
        return reads + writes + encode("SET", flag, int(adds), "EX", 86400)

    def verify(self, redis):
        assert redis.mget(list(self.counts)) == [str(count) for count in self.counts.values()]


def drain_microseconds(rig, events):
    """Stores the backlog. `events` are all that were written since the last reset."""
    before = cpu_microseconds(rig.redis)
    rig.drain()
    used = cpu_microseconds(rig.redis) - before
    rig.verify(ZIPF, pairs_after(events))
    rig.verify_no_overlay()
    return used


def release_deployment(rig):
    """Release 0.1.0 gets servers of its own, since a Redis holds one version of the functions."""
    return rig.another(build_release(Path(rig.program).parent) / "build/likesync")


def like_beside_recipe(rig, record):
    rig.reset()
    events, recipe = ZIPF.events[:LIKES], Recipe()
    with RedisServer() as other, release_deployment(rig) as old:
        old.reset()
        ours, theirs, release = Meter(rig.redis_server), Meter(other), Meter(old.redis_server)
        for turn in in_turns(events, LIKES_PER_TURN):
            calls = [as_function("like", event) for event in turn]
            ours.send(calls)
            release.send(calls)
            theirs.send(map(recipe.commands, turn))
        recipe.verify(theirs.redis)
        release.microseconds += drain_microseconds(old, events)
    settle = drain_microseconds(rig, events)
    record("cpu/like", (ours.microseconds + settle) / theirs.microseconds)
    record("cpu/like/release", (ours.microseconds + settle) / release.microseconds)
    record("cpu/like/write", ours.microseconds / LIKES)
    record("cpu/like/settle", settle / LIKES)
    record("cpu/like/recipe", theirs.microseconds / LIKES)


def as_script(digest, event):
    adds, post, user = event
    return encode("EVALSHA", digest, 1, STREAM, "like" if adds else "unlike", "post", post, user)


def script_beside_function(rig, record):
    rig.reset()
    events, digest = ZIPF.events[: 2 * SCRIPT_LIKES], rig.redis.script_load(rig.cli("script"))
    script, fcall = Meter(rig.redis_server), Meter(rig.redis_server)
    for turn in in_turns(events, 2 * LIKES_PER_TURN):
        script.send(as_script(digest, event) for event in turn[:LIKES_PER_TURN])
        fcall.send(as_function("like", event) for event in turn[LIKES_PER_TURN:])
    drain_microseconds(rig, events)
    record("cpu/script", script.microseconds / fcall.microseconds)
    record("cpu/script/like", script.microseconds / SCRIPT_LIKES)


def page_reply(posts):
    """In `warm_pages`, the viewer is the only one who likes posts 1, 11, 21 and so on."""
    states = (b"*2\r\n:%d\r\n:%d\r\n" % (post % 10 == 1, post % 10 == 1) for post in posts)
    return b"*%d\r\n" % len(posts) + b"".join(states)


def page_beside_release(rig, record):
    firsts = (number * 7919 for number in range(PAGES))
    pages = [[(first + place) % PAGE_POSTS + 1 for place in range(PAGE_SIZE)] for first in firsts]
    with release_deployment(rig) as old:
        warm_pages(old)
        warm_pages(rig)
        ours, theirs = Meter(rig.redis_server), Meter(old.redis_server)
        for turn in in_turns(pages, PAGES_PER_TURN):
            calls = [encode(*function("likes", "post", VIEWER, *posts)) for posts in turn]
            expected = b"".join(map(page_reply, turn))
            assert ours.send(calls) == theirs.send(calls) == expected, "a page is cold or wrong"
    record("cpu/page", ours.microseconds / theirs.microseconds)
    record("cpu/page/today", ours.microseconds / PAGES)
    record("cpu/page/release", theirs.microseconds / PAGES)


def cpu(rig, record, repeats):
    for _ in range(repeats):
        like_beside_recipe(rig, record)
        script_beside_function(rig, record)
        page_beside_release(rig, record)
