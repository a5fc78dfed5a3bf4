"""`replay` and `reconcile` on a large table."""
from stand import timed
from workloads import stored_likes

ROWS = 5_000_000
GROUP_BY = "SELECT MAX(n) FROM (SELECT COUNT(*) AS n FROM post_like GROUP BY post_id) AS counts"
CHECKSUM = (
    "SELECT COUNT(*), SUM(CRC32(CONCAT_WS('-', post_id, user_id, created_at))) FROM post_like"
)


def at_size(stand, rows, repeats):
    stand.reset()
    stand.load_file(stand.write_file(stored_likes(rows)), "post_like (post_id, user_id)")
    dump, expected = stand.dump("post_like"), stand.sql(CHECKSUM)
    for _ in range(repeats):
        run = {"load": timed(stand.load, dump)}
        assert stand.sql(CHECKSUM) == expected
        stand.sql("TRUNCATE post_like")
        stand.sql("UPDATE post SET like_count = 0")
        stand.settle_down()
        run["replay"], run["replay memory"] = stand.measure("replay", dump)
        assert stand.sql(CHECKSUM) == expected
        stand.verify_counters()
        run["group by"] = timed(stand.sql, GROUP_BY)
        run["reconcile"], run["reconcile memory"] = stand.measure("reconcile")
        yield run


def recovery(stand, record, repeats):
    smaller = list(at_size(stand, ROWS // 10, repeats))
    for small, run in zip(smaller, at_size(stand, ROWS, repeats)):
        record("replay/time", run["replay"] / run["load"])
        record("reconcile/time", run["reconcile"] / run["group by"])
        for tool in ("replay", "reconcile"):
            record(f"{tool}/memory", run[f"{tool} memory"])
            record(f"{tool}/tenfold", run[tool] / small[tool])
            record(f"{tool}/seconds", run[tool])
