"""`replay` restores the columns of a row that likesync has no use for."""
import pytest
from harness.deployment import event
from harness.folders import mydumper, shell_dump, tab_dump

ID = "id BIGINT AUTO_INCREMENT PRIMARY KEY"
PAIR = "post_id BIGINT UNSIGNED NOT NULL, user_id BIGINT UNSIGNED NOT NULL"
TOOLS = {
    "file": lambda rig: rig.dump(),
    "file in local time": lambda rig: rig.dump(options=["--skip-tz-utc", "--hex-blob"]),
    "mydumper": mydumper,
    "tab": tab_dump,
    "shell": shell_dump,
}


def create(rig, columns, time="DATETIME(3)"):
    rig.sql("DROP TABLE post_like")
    rig.sql(
        f"CREATE TABLE post_like ({PAIR}, created_at {time} NULL, {columns},"
        " UNIQUE (post_id, user_id)) CHARSET utf8mb4"
    )


def replay_text(rig, sql):
    dump = rig.folder / "rows.sql"
    dump.write_bytes(sql.encode() if isinstance(sql, str) else sql)
    return rig.run("replay", dump).stderr


@pytest.mark.parametrize("tool", TOOLS)
def test_every_type_comes_back_as_it_was(rig, tool):
    create(
        rig,
        f"{ID}, note TEXT, latin VARCHAR(9) CHARSET latin1, wide VARCHAR(9) CHARSET utf16,"
        " twice BIGINT AS (user_id * 2) STORED, hidden INT DEFAULT 7 INVISIBLE, raw VARBINARY(99),"
        " bits BIT(16), kind ENUM('2', '1'), data JSON, seen TIMESTAMP(6) NULL,"
        " price DECIMAL(9, 2), changed DATETIME ON UPDATE CURRENT_TIMESTAMP",
        time="DATETIME(6)",
    )
    names = "id, post_id, user_id, created_at, note, latin, wide, hidden, raw, bits, kind, data"
    names += ", seen, price, changed"
    time, note = "2020-02-03 04:05:06.123456", "a\tb\nc\r\\N 'é' \"😀\" 50\\%,\0"
    raw = b"\xff\xfe\\\n\0" * 19
    full = (7, 1, 2, time, note, "Ã©é", "乁", 8, raw, 0x3132, "1", '{"a": "é"}', time, -1.5, time)
    empty = (9, 1, 3, None, "", "NULL", "", 0, b"", 0, "2", "[]", None, 0, None)
    rig.insert(f"post_like ({names})", [full, empty, (11, 1, 4, *[None] * 12)])
    before = rig.sql(f"SELECT {names}, twice FROM post_like ORDER BY id")
    with rig.mysql_global("time_zone", "-03:30"):
        dump = TOOLS[tool](rig)
        rig.sql("DELETE FROM post_like")
        assert "new value" not in rig.run("replay", dump).stderr
    rig.sql("SET time_zone = DEFAULT")
    assert rig.sql(f"SELECT {names}, twice FROM post_like ORDER BY id") == before


def test_a_taken_id_costs_no_other_row_its_own(rig):
    """After a TRUNCATE, new likes have taken the first ids. One like came after the dump."""
    create(rig, f"{ID}, source CHAR(3) DEFAULT 'new'")
    rig.insert("post_like", [(1, user, None, user, "old") for user in range(1, 2501)])
    rig.drain()
    dump = rig.dump()
    rig.send([event("like", "post", 1, 0)])
    rig.drain()
    rig.sql("TRUNCATE post_like")
    rig.send(event("like", "post", 2, user) for user in (1, 2))
    rig.drain()
    said = rig.run("replay", dump).stderr
    assert "post_like.id has a new value, and not the dump's, in 2 of the added rows" in said
    changed = "SELECT user_id, source, id > 2500 FROM post_like WHERE post_id = 1 AND id <> user_id"
    assert sorted(rig.sql(changed)) == [(0, "new", 1), (1, "old", 1), (2, "old", 1)]
    assert rig.value("SELECT like_count FROM post WHERE id = 1") == 2501


def test_mysql_chooses_the_new_ids_when_the_table_has_higher_ones(rig):
    create(rig, ID)
    rig.insert("post_like", [(9, id, None, id) for id in (1, 2, 50)])
    replay_text(rig, "INSERT INTO post_like VALUES (1, 1, NULL, 1), (1, 2, NULL, 2);")
    assert rig.sql("SELECT id FROM post_like WHERE post_id = 1 ORDER BY id") == [(51,), (52,)]


def test_only_the_values_that_mysql_refuses_are_lost(rig):
    create(rig, f"{ID}, token INT UNIQUE, source CHAR(3) DEFAULT 'new', note TEXT")
    rig.insert("post_like", [(9, 9, None, 99, 5, "app", None)])
    said = replay_text(
        rig,
        "INSERT INTO post_like (post_id, user_id, id, token, source, note, dropped) VALUES"
        " (1, 1, 1, 5, 'browser', 'kept', 0), (1, 2, 2, 6, 'ios', CONCAT('a', 'b'), 0),"
        f" (1, 3, 3, 7, 'ios', '{'x' * 20000}', 0), (1, 4, 4, 8, DEFAULT, 'kept', 0);",
    )
    assert rig.sql("SELECT id, token, source, note FROM post_like WHERE id < 9 ORDER BY id") == [
        (1, None, "new", "kept"),
        (2, 6, "ios", None),
        (3, 7, "ios", None),
        (4, 8, "new", "kept"),
    ]
    lines = {
        line.split("post_like.")[1].split()[0]: line
        for line in said.splitlines()
        if "new value" in line
    }
    assert sorted(lines) == ["note", "source", "token"]
    assert "post 1, user 1" in lines["token"] and "Duplicate entry '5'" in lines["token"]
    assert "in 2 of the added rows" in lines["note"]


def test_a_value_of_the_wrong_kind_costs_only_itself(rig):
    kinds = ["JSON", "POINT", "ENUM('a')", "TINYINT", "TIMESTAMP NULL", "INT CHECK (c5 > 0)"]
    create(rig, ", ".join([ID] + [f"c{i} {kind}" for i, kind in enumerate(kinds)]))
    values = "'{', 'x', 'b', 999, '2099-13-01', 0"
    said = replay_text(rig, f"INSERT INTO post_like VALUES (1, 1, NULL, 7, {values});")
    assert rig.sql("SELECT * FROM post_like") == [(1, 1, None, 7, *[None] * len(kinds))]
    assert said.count("has a new value") == len(kinds)


def test_a_dump_without_valid_times_gets_a_warning(rig):
    said = replay_text(rig, "INSERT INTO post_like (post_id, user_id) VALUES (1, 1), (1, 2);")
    assert said.count("rows.sql:1: the dump has no valid time in post_like.created_at") == 1
    said = replay_text(rig, "INSERT INTO post_like VALUES (1, 3, '01/02/2024');")
    assert "no valid time" in said
    assert "no valid time" not in rig.run("replay", rig.dump()).stderr


def test_a_row_keeps_its_id_when_the_stream_has_its_whole_history(rig):
    """The dump has no checkpoint, so the events from before it are read too."""
    create(rig, ID)
    for op, user in ("like", 1), ("unlike", 1), ("like", 1), ("like", 2):
        rig.send([event(op, "post", 1, user)])
        rig.drain()
    dump, ids = rig.dump("post_like"), dict(rig.sql("SELECT user_id, id FROM post_like"))
    rig.send([event("unlike", "post", 1, 2), event("like", "post", 1, 2, "at", 1600000000000)])
    rig.drain()
    rig.sql("DELETE FROM post_like")
    rig.cli("replay", dump)
    found = dict(rig.sql("SELECT user_id, id FROM post_like"))
    assert found[1] == ids[1] and found[2] > ids[2]


def test_text_is_converted_from_the_dumps_character_set(rig):
    create(rig, "note VARCHAR(9), raw VARBINARY(9), bits BIT(8)")
    rows = b"INSERT INTO post_like VALUES (1, %d, NULL, '\xe9', '\xe9', b'11');"
    said = replay_text(rig, b"SET NAMES latin1;" + rows % 1 + b"SET NAMES utf8;" + rows % 2)
    found = rig.sql("SELECT note, raw, bits + 0 FROM post_like ORDER BY user_id")
    assert found == [("é", b"\xe9", 3), (None, b"\xe9", 3)]
    assert "post_like.note has a new value" in said


def test_the_dump_overrides_the_config_but_not_another_relations_status(bare):
    bare.sql(
        f"CREATE TABLE mark (id CHAR(36) PRIMARY KEY, {PAIR}, liked INT NOT NULL,"
        " saved INT NOT NULL, source CHAR(3) NOT NULL, UNIQUE (post_id, user_id), KEY (user_id))"
    )
    relation = """{ verb = "%s"; type = "post"; count = { key = "%s:{id}"; };
        flag = { key = "%s-by:{id}-{user}"; };
        pairs = { table = "mark"; target = "post_id"; user = "user_id";
                  insert = { source = "api"; };
                  status = { column = "%sd"; on = 1; off = 0; }; }; }"""
    relations = ",".join(relation % ((verb,) * 4) for verb in ("like", "save"))
    bare.set_up(f"relations = ({relations});")
    bare.send([event("unsave", "post", 1, 1), event("like", "post", 1, 2)])
    bare.drain()
    bare.sql("DELETE FROM mark")
    replay_text(bare, "INSERT INTO mark VALUES ('its own', 1, 1, 1, 1, 'ios');")
    found = bare.sql("SELECT LENGTH(id), liked, saved, source FROM mark ORDER BY user_id")
    assert found == [(7, 1, 0, "ios"), (36, 1, 0, "api")]
