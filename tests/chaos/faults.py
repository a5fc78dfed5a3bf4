"""What can go wrong.

Each fault takes the scene, a random generator, and `play`, which sends a round of traffic and
returns its pairs. One that drops writes returns the pairs that those were for.
"""
import contextlib
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import redis
from harness.deployment import STREAM
from harness.servers import until


def play_for(seconds, play):
    deadline = time.monotonic() + seconds
    play()
    time.sleep(max(deadline - time.monotonic(), 0))


@contextlib.contextmanager
def frozen(daemon):
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        daemon.process.send_signal(signal.SIGCONT)


def kill_leader(scene, rng, play):
    with frozen(scene.survivor):
        until(scene.mortal.leads)
        play()
        time.sleep(rng.uniform(0, 0.1))
        scene.mortal.restart(rng.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM]))


def freeze_leader(scene, rng, play):
    with frozen(scene.survivor if scene.survivor.leads() else scene.mortal):
        play_for(rng.uniform(0.3, 1), play)


def restart_redis(scene, rng, play):
    scene.rig.redis.shutdown(save=True)
    scene.rig.redis_server.process.wait()
    scene.rig.redis_server.start()


def freeze_redis(scene, rng, play):
    with ThreadPoolExecutor(1) as pool, scene.rig.redis_server.frozen():
        played = pool.submit(play)
        time.sleep(rng.uniform(0.2, 1.3))
    played.result()


def fill_redis(scene, rng, play):
    cache = scene.rig.redis
    cache.config_set("maxmemory", int(cache.info("memory")["used_memory"] * rng.uniform(0.8, 1.05)))
    play_for(rng.uniform(0.2, 1.1), play)
    cache.config_set("maxmemory", 0)


def drop_redis_connections(scene, rng, play):
    for kind in ("normal", "pubsub"):
        scene.rig.redis.client_kill_filter(_type=kind, skipme=True)


def evict_keys(scene, rng, play):
    patterns = ["POSTID:*", "POST_USERID:*", "like:*", "followe*", f"{STREAM}:marker:*"]
    for pattern in rng.sample(patterns, 3):
        scene.rig.redis.delete("none", *scene.rig.redis.keys(pattern)[::2])


def kill_mysql(scene, rng, play):
    with scene.rig.mysql_server.down(signal.SIGKILL):
        play()


def freeze_mysql(scene, rng, play):
    with scene.rig.mysql_server.frozen():
        play_for(rng.choice([0.3, 0.6, 3.3]), play)


def make_mysql_read_only(scene, rng, play):
    with scene.rig.mysql_global("read_only", 1):
        play_for(rng.uniform(0.1, 0.5), play)


def drop_mysql_connections(scene, rng, play):
    scene.proxy.cut()


def lose_commit_reply(scene, rng, play):
    scene.proxy.lose("COMMIT", "close")
    while scene.proxy.faults:
        play_for(0.5, play)


def flush_redis(scene, rng, play):
    dropped = scene.ledger.unstored()
    scene.rig.redis.flushall()
    return dropped


def delete_stream(scene, rng, play):
    dropped = scene.ledger.unstored()
    scene.rig.redis.delete(STREAM)
    return dropped


def trim_stream(scene, rng, play):
    unstored, kept = scene.ledger.unstored(), rng.randrange(1, 200)
    scene.rig.redis.xtrim(STREAM, maxlen=kept, approximate=False)
    return set(unstored) - set(unstored[-kept:])


def try_to_save(cache):
    with contextlib.suppress(redis.ResponseError):  # It may be saving for its replica.
        return cache.save()


def roll_redis_back(scene, rng, play):
    until(lambda: try_to_save(scene.rig.redis))
    dropped = play()
    with scene.rig.redis_server.down(signal.SIGKILL):
        return dropped


def fail_redis_over(scene, rng, play):
    scene.spare.follow(scene.rig.redis_server)
    with scene.spare.connect() as replica:
        replica.replicaof("NO", "ONE")
    dropped = play()
    scene.move_to_spare()
    scene.spare.follow(scene.rig.redis_server)
    return dropped


FAULTS = 2 * [kill_leader, freeze_leader, lose_commit_reply, drop_mysql_connections]
FAULTS += [restart_redis, freeze_redis, fill_redis, drop_redis_connections, evict_keys]
FAULTS += [kill_mysql, freeze_mysql, make_mysql_read_only]
FAULTS += [flush_redis, delete_stream, trim_stream, roll_redis_back, fail_redis_over]
