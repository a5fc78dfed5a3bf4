"""`replay` and `reconcile` on a large table."""
from stand import timed
from workloads import stored_likes

ROWS = 5_000_000
GROUP_BY = "SELECT MAX(n) FROM (SELECT COUNT(*) AS n FROM post_like GROUP BY post_id) AS counts"
CHECKSUM = (
    "SELECT COUNT(*), SUM(CRC32(CONCAT_WS('-', post_id, user_id, created_at))) FROM post_like"
)


def fill(stand, rows):
    stand.reset()
    stand.load_file(stand.write_file(stored_likes(rows)), "post_like (post_id, user_id)")


def replays(stand, rows, repeats):
    """Each run is the baseline's seconds, and the tool's seconds and megabytes."""
    fill(stand, rows)
    dump, expected = stand.dump("post_like"), stand.sql(CHECKSUM)
    for _ in range(repeats):
        baseline = timed(stand.load, dump)
        assert stand.sql(CHECKSUM) == expected
        stand.sql("TRUNCATE post_like")
        stand.sql("UPDATE post SET like_count = 0")
        stand.settle_down()
        run = stand.measure("replay", dump)
        assert stand.sql(CHECKSUM) == expected
        stand.verify_counters()
        yield baseline, *run


def reconciles(stand, rows, repeats):
    fill(stand, rows)
    stand.recount()
    stand.settle_down()
    for _ in range(repeats):
        yield timed(stand.sql, GROUP_BY), *stand.measure("reconcile")


def compare(tool, runs, stand, record, repeats):
    smaller = list(runs(stand, ROWS // 10, repeats))
    for small, (baseline, seconds, megabytes) in zip(smaller, runs(stand, ROWS, repeats)):
        record(f"{tool}/time", seconds / baseline)
        record(f"{tool}/memory", megabytes)
        record(f"{tool}/tenfold", seconds / small[1])
        record(f"{tool}/seconds", seconds)


def replay(stand, record, repeats):
    compare("replay", replays, stand, record, repeats)


def reconcile(stand, record, repeats):
    compare("reconcile", reconciles, stand, record, repeats)
