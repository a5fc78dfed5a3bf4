"""The application holds one post's row while likes of it and of other posts arrive."""
import contextlib
import time
from concurrent.futures import ThreadPoolExecutor

from bench_deployment import timed
from harness.deployment import function
from harness.servers import until

HOLD_SECONDS = 20
POSTS = range(1, 101)
HELD, OTHER = 50, 1


def longest_edit(rig, until_time):
    """The most seconds that the application's `UPDATE` of another post takes."""
    longest = 0
    while time.perf_counter() < until_time:
        edit = f"UPDATE post SET user_id = user_id WHERE id = {OTHER}"
        longest = max(longest, timed(rig.sql, edit))
        time.sleep(0.01)
    return longest


def locked_row(rig, record, repeats):
    rig.reset()
    rig.start()
    for user in range(repeats):
        with contextlib.closing(rig.mysql_server.connect("forum")) as holder:
            holder.begin()
            holder.cursor().execute(f"SELECT id FROM post WHERE id = {HELD} FOR UPDATE")
            start = time.perf_counter()
            rig.send(function("like", "post", post, user) for post in POSTS)
            with ThreadPoolExecutor(1) as pool:
                edits = pool.submit(longest_edit, rig, start + HOLD_SECONDS)
                until(lambda: f"id {HELD}" in (rig.status("waits_for") or ""))
                record("lock/named", (time.perf_counter() - start) / HOLD_SECONDS * 100)
            record("lock/edit", edits.result() / HOLD_SECONDS * 100)
        record("lock/after", timed(rig.wait) / HOLD_SECONDS * 100)
    rig.verify_counters()
    rig.stop()
