"""How fast a backlog gets into MySQL, beside the other ways to get there."""
import dataclasses
import statistics

from harness.deployment import STREAM
from stand import COLD_POSTS, percentile, timed
from workloads import OTHERS, POSTS, ZIPF, pairs_after, stored_likes

ONE_BY_ONE = 4000  # events, since all would take many minutes


def prepare(stand, workload):
    """Leaves a backlog that `rewind` brings back."""
    stand.reset()
    if workload.stored:
        stand.load_file(
            stand.write_file(stored_likes(workload.stored)), "post_like (post_id, user_id)"
        )
        stand.recount()
    stand.write_backlog(workload.verb, workload.events)
    stand.redis.save()


def empty_tables(stand, workload):
    if workload.stored:
        stand.sql("DELETE FROM post_like WHERE user_id % 2 = 0")
    else:
        stand.sql(f"TRUNCATE {workload.table}")
    stand.sql("UPDATE post SET like_count = %s", [workload.stored // POSTS])
    stand.sql("UPDATE post SET like_count = 0 WHERE id > %s", [POSTS])
    stand.settle_down()


def rewind(stand, workload):
    stand.redis.execute_command("DEBUG", "RELOAD", "NOSAVE")
    stand.sql("UPDATE likesync_checkpoint SET position = '0-0'")
    empty_tables(stand, workload)


def drain(stand, workload):
    rewind(stand, workload)
    seconds, megabytes = stand.measure("run", "--drain")
    stand.verify(workload, workload.pairs)
    assert stand.redis.scan(match=f"{STREAM}:overlay*", count=10**8)[1] == []
    return seconds, megabytes


def bulk_load(stand, workload):
    """With the file ready, and in the order of the key: the most that MySQL can do."""
    empty_tables(stand, workload)
    likes = workload.verb == "like"
    rows = ((*pair, "2026-01-01 12:00:00.123") for pair in sorted(workload.pairs))
    path = stand.write_file(rows)
    into = f"{workload.table} ({workload.target}, user_id, created_at)"
    seconds = timed(stand.load_file, path, into + ("" if likes else " SET entity_type = 3"))
    seconds += timed(stand.recount) if likes else 0
    stand.verify(workload, workload.pairs)
    return seconds


def one_by_one(stand, workload):
    """One connection, one transaction for each event. Returns the events per second."""
    empty_tables(stand, workload)
    events, script = workload.events[:ONE_BY_ONE], stand.folder / "events.sql"
    with script.open("w") as file:
        for adds, post, user in events:
            change = f"DELETE FROM post_like WHERE post_id = {post} AND user_id = {user}"
            if adds:
                change = f"INSERT IGNORE INTO post_like (post_id, user_id) VALUES ({post}, {user})"
            counter = f"like_count = like_count {'+' if adds else '-'} ROW_COUNT()"
            file.write(f"BEGIN; {change}; UPDATE post SET {counter} WHERE id = {post}; COMMIT;\n")
    seconds = timed(stand.load, script)
    stand.verify(workload, pairs_after(events))
    return len(events) / seconds


def compare_with_bulk(stand, workload, record):
    bulk, (seconds, megabytes) = bulk_load(stand, workload), drain(stand, workload)
    record(f"rate/{workload.name}/likesync", workload.size / seconds)
    record(f"rate/{workload.name}/LOAD DATA", workload.size / bulk)
    record(f"drain/{workload.name}", bulk / seconds)
    record("memory", megabytes)
    return seconds


def disturbed_drain(stand, record):
    """What others feel of a drain. Their own load is why its rate is not taken from this one."""
    rewind(stand, ZIPF)
    hottest = statistics.mode(post for _, post, _ in ZIPF.events)
    with (
        stand.slowest_call() as slowest,
        stand.probing("cold", POSTS + 1, COLD_POSTS, 5000) as (reads, _),
        stand.probing("edit", hottest, 10**9, 5000) as (edits, _),
    ):
        seconds, _ = stand.measure("run", "--drain")
        stand.start()  # for the read that is still waiting
    stand.stop()
    stand.verify(ZIPF, ZIPF.pairs)
    record("cold/drain", 100 * percentile(reads[:-1], 0.99) / 1e6 / seconds)
    record("edit/drain", max(edits) / 1000)
    record("slowest/drain", slowest[0])


def zipf(stand, record, repeats):
    prepare(stand, ZIPF)
    for _ in range(repeats):
        seconds = compare_with_bulk(stand, ZIPF, record)
        rate = one_by_one(stand, ZIPF)
        record(f"rate/{ZIPF.name}/a transaction each", rate)
        record("drain/one by one", ZIPF.size / seconds / rate)
        disturbed_drain(stand, record)


def others(stand, record, repeats):
    for workload in OTHERS:
        prepare(stand, workload)
        for _ in range(repeats):
            compare_with_bulk(stand, workload, record)


def tenfold(stand, record, repeats):
    seconds = {}
    for workload in (ZIPF, dataclasses.replace(ZIPF, size=10 * ZIPF.size)):
        prepare(stand, workload)
        runs = [drain(stand, workload) for _ in range(repeats)]
        seconds[workload.size] = [run[0] for run in runs]
        for run in runs:
            record("memory", run[1])
    for small, large in zip(*seconds.values()):
        record("drain/tenfold", large / small)


def sizes(stand, record, _):
    """Redis's memory for an event that waits, and for one that is retained."""
    stand.reset()

    def used():
        return stand.redis.info("memory")["used_memory"]

    empty = used()
    stand.write_backlog("like", ZIPF.events)
    record("bytes/unflushed", (used() - empty) / ZIPF.size)
    record("bytes/retained", stand.redis.memory_usage(STREAM, samples=0) / ZIPF.size)
    stand.drain()
    record("bytes/cached", (used() - empty - stand.redis.memory_usage(STREAM, 0)) / ZIPF.size)
