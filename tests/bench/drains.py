"""How fast a backlog gets into MySQL, compared with other ways to load the same rows."""
import collections
import dataclasses
import statistics

from bench_deployment import AUTHORS, COLD_POSTS, percentile, timed
from harness.deployment import STREAM
from harness.feed import FeedReader, with_feed
from harness.layouts import FLAGS, with_user_counters
from workloads import OTHERS, POSTS, USERS, ZIPF, pairs_after, stored_likes

ONE_BY_ONE = 4000  # events, since all would take many minutes
RECEIVED = 'received = { key = "like:user:{user}"; ttl = "1d"; };'  # as by default


def prepare(rig, workload):
    """Leaves a backlog that `rewind` brings back."""
    rig.reset()
    if workload.stored:
        rig.load_file(rig.write_file(stored_likes(workload.stored)), "post_like (post_id, user_id)")
        rig.recount()
    rig.write_backlog(workload.verb, workload.events)
    rig.redis.save()


def empty_tables(rig, workload):
    if workload.stored:
        rig.sql("DELETE FROM post_like WHERE user_id % 2 = 0")
    else:
        rig.sql(f"TRUNCATE {workload.table}")
    rig.sql("UPDATE post SET like_count = %s", [workload.stored // POSTS])
    rig.sql("UPDATE post SET like_count = 0 WHERE id > %s", [POSTS])
    rig.wait_for_purge()


def rewind(rig, workload):
    rig.redis.execute_command("DEBUG", "RELOAD", "NOSAVE")
    rig.sql("UPDATE likesync_checkpoint SET position = '0-0'")
    empty_tables(rig, workload)


def drain(rig, workload):
    rewind(rig, workload)
    seconds, megabytes = rig.measure("run", "--drain")
    rig.verify(workload, workload.pairs)
    rig.verify_no_overlay()
    return seconds, megabytes


def bulk_load(rig, workload):
    """With the file ready, and in the order of the key: the most that MySQL can do."""
    empty_tables(rig, workload)
    likes = workload.verb == "like"
    rows = ((*pair, "2026-01-01 12:00:00.123") for pair in sorted(workload.pairs))
    path = rig.write_file(rows)
    into = f"{workload.table} ({workload.target}, user_id, created_at)"
    seconds = timed(rig.load_file, path, into + ("" if likes else " SET entity_type = 3"))
    seconds += timed(rig.recount) if likes else 0
    rig.verify(workload, workload.pairs)
    return seconds


def one_by_one(rig, workload):
    """One connection, one transaction for each event. Returns the events per second."""
    empty_tables(rig, workload)
    events, script = workload.events[:ONE_BY_ONE], rig.folder / "events.sql"
    with script.open("w") as file:
        for adds, post, user in events:
            change = f"DELETE FROM post_like WHERE post_id = {post} AND user_id = {user}"
            if adds:
                change = f"INSERT IGNORE INTO post_like (post_id, user_id) VALUES ({post}, {user})"
            counter = f"like_count = like_count {'+' if adds else '-'} ROW_COUNT()"
            file.write(f"BEGIN; {change}; UPDATE post SET {counter} WHERE id = {post}; COMMIT;\n")
    seconds = timed(rig.load, script)
    rig.verify(workload, pairs_after(events))
    return len(events) / seconds


def drain_between_loads(rig, workload):
    """Returns the bulk load's seconds, and then what `drain` does. The load runs before and after
    the drain, so that a change in the machine's speed affects both."""
    before, drained = bulk_load(rig, workload), drain(rig, workload)
    return (before + bulk_load(rig, workload)) / 2, *drained


def compare_with_bulk(rig, workload, record):
    bulk, seconds, megabytes = drain_between_loads(rig, workload)
    record(f"rate/{workload.name}/likesync", workload.size / seconds)
    record(f"rate/{workload.name}/LOAD DATA", workload.size / bulk)
    record(f"drain/{workload.name}", bulk / seconds)
    record("memory", megabytes)
    return seconds


def disturbed_drain(rig, record):
    """How a drain delays other clients. They slow it down, so its rate is not recorded here."""
    rewind(rig, ZIPF)
    hottest = statistics.mode(post for _, post, _ in ZIPF.events)
    with (
        rig.running_client("cold", POSTS + 1, COLD_POSTS, 5000) as (reads, _),
        rig.running_client("edit", hottest, 10**9, 5000) as (edits, _),
    ):
        seconds, _ = rig.measure("run", "--drain")
        rig.start()  # for the read that is still waiting
    rig.stop()
    rig.verify(ZIPF, ZIPF.pairs)
    record("cold/drain", 100 * percentile(reads[:-1], 0.99) / 1e6 / seconds)
    record("edit/drain", max(edits) / 1000)


def longest_call(rig, record, repeats):
    prepare(rig, ZIPF)
    for _ in range(repeats):
        rewind(rig, ZIPF)
        with rig.slowest_call() as slowest:
            rig.drain()
        rig.verify(ZIPF, ZIPF.pairs)
        record("slowest/drain", slowest[0])


def zipf(rig, record, repeats):
    prepare(rig, ZIPF)
    for _ in range(repeats):
        seconds = compare_with_bulk(rig, ZIPF, record)
        with rig.mysql_global("local_infile", False):
            bulk, without_load, _ = drain_between_loads(rig, ZIPF)
        record("drain/no load", bulk / without_load)
        rate = one_by_one(rig, ZIPF)
        record(f"rate/{ZIPF.name}/a transaction each", rate)
        record("drain/one by one", ZIPF.size / seconds / rate)
        disturbed_drain(rig, record)


def others(rig, record, repeats):
    for workload in OTHERS:
        prepare(rig, workload)
        for _ in range(repeats):
            compare_with_bulk(rig, workload, record)


def create_users(rig):
    """A row for every author, and for everyone who may like a post."""
    counters = ("likes_given", "likes_received", "follow_count")
    columns = ", ".join(f"{name} BIGINT UNSIGNED NOT NULL DEFAULT 0" for name in counters)
    rig.sql("DROP TABLE IF EXISTS user")
    rig.sql(f"CREATE TABLE user (id BIGINT UNSIGNED PRIMARY KEY, {columns})")
    ids = sorted({*range(AUTHORS), *range(2, 2 * USERS + 1, 2)})
    rig.load_file(rig.write_file([id] for id in ids), "user (id)")


def verify_users_and_feed(rig, pairs):
    for column, users in (
        ("likes_given", (user for _, user in pairs)),
        ("likes_received", (post % AUTHORS for post, _ in pairs)),
    ):
        found = dict(rig.sql(f"SELECT id, {column} FROM user WHERE {column}"))
        assert found == dict(collections.Counter(users)), f"{column} is wrong"
    announced = FeedReader().catch_up(rig.redis).pairs("like", "post")
    assert {(int(post), int(user)) for post, user in announced} == pairs, "the feed is wrong"


def users_and_feed(rig, record, repeats):
    prepare(rig, ZIPF)
    for _ in range(repeats):
        create_users(rig)
        rig.configure()
        without, _ = drain(rig, ZIPF)
        rig.configure(with_feed(with_user_counters(FLAGS)) + RECEIVED)
        rig.cli("init")
        seconds, megabytes = drain(rig, ZIPF)
        verify_users_and_feed(rig, ZIPF.pairs)
        record("drain/users and feed", without / seconds)
        record("memory/users and feed", megabytes)


def tenfold(rig, record, repeats):
    """The usual backlog is drained twice before each large one, and twice after it."""
    large = dataclasses.replace(ZIPF, size=10 * ZIPF.size)
    prepare(rig, large)
    with rig.another() as usual:
        prepare(usual, ZIPF)
        after = [drain(usual, ZIPF)[0] for _ in range(2)]
        for _ in range(repeats):
            seconds, megabytes = drain(rig, large)
            before, after = after, [drain(usual, ZIPF)[0] for _ in range(2)]
            record("drain/tenfold", seconds / statistics.mean(before + after))
            record("memory", megabytes)


def sizes(rig, record, _):
    """Redis's memory for an event that waits, and for one that is retained."""
    rig.reset()

    def used():
        return rig.redis.info("memory")["used_memory"]

    empty = used()
    rig.write_backlog("like", ZIPF.events)
    record("bytes/unflushed", (used() - empty) / ZIPF.size)
    record("bytes/retained", rig.redis.memory_usage(STREAM, samples=0) / ZIPF.size)
    rig.drain()
    rig.verify(ZIPF, ZIPF.pairs)
    record("bytes/flushed", (used() - empty) / ZIPF.size)
    record("bytes/cached", (used() - empty - rig.redis.memory_usage(STREAM, 0)) / ZIPF.size)
