"""A locked table holds up only the fills that read it."""
import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import login
from harness.deployment import STREAM
from harness.servers import until

# For each table, a read that needs it.
READS = {
    "comment": ("likes", "comment", "", 1),
    "comment_like": ("likes", "comment", 7, 1),
    "follow": ("follows", "user", "", 1),
    "user": ("rows", "user", 404),
}


@pytest.mark.parametrize("table", READS)
def test_other_tables_are_read_while_one_is_locked(bare, table):
    rig = login.set_up(bare)
    rig.store_likes(5, [7])
    rig.start()
    with contextlib.closing(rig.mysql_server.connect("forum")) as application:
        application.cursor().execute(f"LOCK TABLES {table} WRITE")
        rig.once(*READS[table])
        rig.logs(f"is held up: opening table {table}:")
        assert rig.call("likes", "post", 7, 5) == [[1, 1]]
        assert "None" in str(rig.once(*READS[table]))
    until(lambda: "None" not in str(rig.once(*READS[table])))
    assert "refill is held up" not in rig.log.read_text()


def test_a_large_load_goes_on_from_where_a_lock_stopped_it(rig):
    rig.insert("follow (user_id, entity_type, entity_id)", [(user, 3, 9) for user in range(2500)])
    point = rig.break_at("before-fill")
    rig.once("follows", "user", "", 9)
    rig.start()
    point.wait()
    with contextlib.closing(rig.mysql_server.connect("forum")) as application:
        with ThreadPoolExecutor(1) as pool:  # The lock waits for the end of the first page's round.
            locked = pool.submit(application.cursor().execute, "LOCK TABLES follow WRITE")
            waiting = "SELECT COUNT(*) FROM information_schema.processlist WHERE state LIKE '%lock'"
            until(lambda: rig.value(waiting), 1)
            point.release()
            locked.result()
        rig.logs("is held up: opening table follow:")
        rig.redis.delete(f"{STREAM}:queue:now", *rig.redis.keys(f"{STREAM}:recent:*"))
    until(lambda: rig.redis.zcard("follower:3:9"), 2500)
