"""Batches of string ids that are large enough for the daemon to join them with the table."""
import pytest
from harness.deployment import event
from harness.shapes import KEYED, POST, TIMED, Shape

STATUS = ' status = { column = "liked"; };'
USERS = ["\\", "a\\\\n", "007", "7", "1e3", "null", "[%]", "x" * 64, *"bcdef"]


def set_up(rig, column, status):
    Shape(
        f"post_like (post_id {column}, user_id {column}, created_at DATETIME(3),"
        f" liked INT DEFAULT 1, {KEYED})",
        TIMED + status,
        post_table=POST.replace("id INT", f"id {column}"),
    ).set_up(rig)


def apply(rig, op, users):
    rig.send(event(op, "post", 1, user) for user in users)
    rig.drain()
    return rig.value("SELECT like_count FROM post WHERE id = '1'")


@pytest.mark.parametrize("status", ["", STATUS])
@pytest.mark.parametrize(
    "column",
    ["VARCHAR(64) COLLATE utf8mb4_unicode_ci", "CHAR(64) COLLATE latin1_bin", "VARBINARY(64)"],
)
def test_a_batch_changes_exactly_its_own_rows(bare, column, status):
    set_up(bare, column, status)
    bare.sql("REVOKE ALL, GRANT OPTION FROM app@localhost")
    for (table,) in bare.sql("SHOW TABLES"):
        needed = "SELECT, INSERT, DELETE, UPDATE (liked)" if table == "post_like" else "ALL"
        bare.sql(f"GRANT {needed} ON {table} TO app@localhost")
    assert apply(bare, "like", [*USERS, "07"]) == len(USERS) + 1
    assert apply(bare, "like", USERS) == len(USERS) + 1
    assert apply(bare, "unlike", USERS) == 1
    assert bare.sql("SELECT user_id = '07' FROM post_like WHERE liked") == [(1,)]


def test_two_spellings_in_a_batch_move_the_counter_once(bare):
    set_up(bare, "VARCHAR(64) COLLATE utf8mb4_general_ci", "")
    bare.config.write_text(bare.config.read_text() + "mixed_case_ids = true;")
    bare.cli("init")
    assert apply(bare, "like", [*USERS, "Ann", "Bob"]) == len(USERS) + 2
    assert apply(bare, "unlike", [*USERS, "Ann", "ANN"]) == 1
    assert bare.sql("SELECT user_id FROM post_like") == [("Bob",)]
