"""`forget`: what it costs in a large cache, and how long other events wait for it."""
import itertools
import time

from bench_deployment import timed
from harness.deployment import event
from harness.servers import until

CACHED_LIKES = 100_000
FOLLOWERS = 1_000_000
ACCOUNTS, LIKES_EACH = 200, 50
FOLLOW = "follow (user_id, entity_type, entity_id)"


def store_likes(rig, users, each):
    pairs = sorted((1 + (user * each + i) % 20_000, user) for user in users for i in range(each))
    rig.load_file(rig.write_file(pairs), "post_like (post_id, user_id)")
    rig.recount()
    return pairs


def forget_users(rig, users):
    if "ID..." in rig.cli("forget", "--help"):
        return rig.cli("forget", "user", *users)
    for user in users:  # Release 0.1.0 takes one id.
        rig.cli("forget", "user", user)


def unlike(rig, pairs):
    rig.send(event("unlike", "post", *pair) for pair in pairs)
    rig.wait()


def forget_small(rig, record, repeats):
    users = itertools.count(1)
    rig.reset()
    store_likes(rig, range(1, 2 * repeats + 1), LIKES_EACH)
    rig.start()
    baselines = [timed(forget_users, rig, [next(users)]) for _ in range(repeats)]
    store_likes(rig, range(10**6, 10**6 + CACHED_LIKES // 10), 10)
    rig.cli("warm")
    for baseline in baselines:
        record("forget/cache", timed(forget_users, rig, [next(users)]) / baseline)
    for _ in range(repeats):
        leavers, spammers = (list(itertools.islice(users, ACCOUNTS)) for _ in range(2))
        pairs = store_likes(rig, leavers, LIKES_EACH)
        store_likes(rig, spammers, LIKES_EACH)
        rig.cli("warm")
        baseline, seconds = timed(unlike, rig, pairs), timed(forget_users, rig, spammers)
        record("forget/purge", seconds / baseline)
        record("forget/purge/seconds", seconds)
    rig.verify_counters()


def like_and_wait(rig, user):
    rig.send([event("like", "post", 1, user)])
    rows = f"SELECT COUNT(*) FROM post_like WHERE post_id = 1 AND user_id = {user}"
    until(lambda: rig.value(rows), 1, seconds=300)


def forget_large(rig, record, repeats):
    for _ in range(repeats):
        rig.reset()
        follows = [(user, 3, 1) for user in range(10, 10 + FOLLOWERS)]
        rig.load_file(rig.write_file([(3, 3, 2), *follows]), FOLLOW)
        rig.start()
        until(lambda: rig.call("follows", "user", "", 2), [[0, 1]])
        baseline = timed(forget_users, rig, [3])
        until(lambda: rig.once("follows", "user", "", 1), [[0, FOLLOWERS]], seconds=300)
        record("forget/follower", timed(forget_users, rig, [10]) / baseline)

        waits, start = [], time.perf_counter()
        with rig.background("forget", "user", 1) as command:
            while command.poll() is None:
                waits.append(timed(like_and_wait, rig, 10 + len(waits)))
        seconds = time.perf_counter() - start
        assert (command.returncode, rig.value("SELECT COUNT(*) FROM follow")) == (0, 0)
        record("forget/wait", 100 * max(waits) / seconds)
        record("forget/wait/ms", 1000 * max(waits))
        record("forget/large/seconds", seconds)
