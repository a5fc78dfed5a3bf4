"""`replay` and `reconcile` on a large table."""
from bench_deployment import timed
from workloads import stored_likes

ROWS = 5_000_000
GROUP_BY = "SELECT MAX(n) FROM (SELECT COUNT(*) AS n FROM post_like GROUP BY post_id) AS counts"
CHECKSUM = (
    "SELECT COUNT(*), SUM(CRC32(CONCAT_WS('-', post_id, user_id, created_at))) FROM post_like"
)


def fill(rig, rows):
    rig.reset()
    rig.load_file(rig.write_file(stored_likes(rows)), "post_like (post_id, user_id)")


def replays(rig, rows, repeats):
    """Each run is the baseline's seconds, and the tool's seconds and megabytes."""
    fill(rig, rows)
    dump, expected = rig.dump("post_like"), rig.sql(CHECKSUM)
    for _ in range(repeats):
        baseline = timed(rig.load, dump)
        assert rig.sql(CHECKSUM) == expected
        rig.sql("TRUNCATE post_like")
        rig.sql("UPDATE post SET like_count = 0")
        rig.wait_for_purge()
        run = rig.measure("replay", dump)
        assert rig.sql(CHECKSUM) == expected
        rig.verify_counters()
        yield baseline, *run


def reconciles(rig, rows, repeats):
    fill(rig, rows)
    rig.recount()
    rig.wait_for_purge()
    for _ in range(repeats):
        yield timed(rig.sql, GROUP_BY), *rig.measure("reconcile")


def compare(tool, runs, rig, record, repeats):
    smaller = list(runs(rig, ROWS // 10, repeats))
    for small, (baseline, seconds, megabytes) in zip(smaller, runs(rig, ROWS, repeats)):
        record(f"{tool}/time", seconds / baseline)
        record(f"{tool}/memory", megabytes)
        record(f"{tool}/tenfold", seconds / small[1])
        record(f"{tool}/seconds", seconds)


def replay(rig, record, repeats):
    compare("replay", replays, rig, record, repeats)


def reconcile(rig, record, repeats):
    compare("reconcile", reconciles, rig, record, repeats)
