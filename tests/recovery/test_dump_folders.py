"""`replay` from the folders of mydumper, `mysqldump --tab` and MySQL Shell."""
import gzip
import json
from functools import partial

import pytest
from harness.deployment import STREAM, event
from harness.folders import mydumper, shell_dump, tab_dump, zstd

TOOLS = {
    "mydumper": mydumper,
    "mydumper in gzipped chunks": lambda rig: mydumper(rig, "--compress", "--rows", "100"),
    "tab": tab_dump,
    "shell": shell_dump,
    "shell csv": partial(
        shell_dump, fieldsTerminatedBy=",", fieldsEnclosedBy='"', linesTerminatedBy="\r\n"
    ),
}


def rows(rig):
    return rig.sql("SELECT * FROM post_like ORDER BY 1, 2"), rig.sql("SELECT * FROM follow")


@pytest.fixture
def liked(rig):
    """250 likes and a follow. On MySQL 8, Debian's mydumper leaves out a column whose default is an
    expression, so the times have none."""
    for table in ("post_like", "follow"):
        rig.sql(f"ALTER TABLE {table} MODIFY created_at DATETIME(3) NOT NULL")
    rig.send(event("like", "post", 1 + user % 50, user) for user in range(250))
    rig.send([event("follow", "user", 3, 4)])
    rig.drain()
    return rig


def assert_comes_back(rig, folder, *options):
    before = rows(rig)
    rig.sql("DELETE FROM post_like")
    rig.sql("DELETE FROM follow")
    found = rig.json("replay", folder, *options)
    assert (found["rows"], found["added"], found["added_from_events"]) == (251, 251, 0)
    assert rows(rig) == before


def assert_refused(rig, folder, cause, damage):
    """Damages the folder, and restores it afterwards."""
    files = {path: path.read_bytes() for path in folder.iterdir()}
    damage()
    rig.sql("DELETE FROM post_like")
    assert cause in rig.stderr_of("replay", folder, code=2)
    assert rig.value("SELECT COUNT(*) FROM post_like") == 0
    for path, data in files.items():
        path.write_bytes(data)


def edit(path, change):
    return lambda: path.write_bytes(change(path.read_bytes()))


@pytest.mark.parametrize("tool", TOOLS)
def test_rows_come_back_with_their_times_and_the_checkpoint_shows_no_gap(liked, tool):
    liked.sql("ALTER TABLE post_like MODIFY created_at TIMESTAMP(3) NOT NULL")
    liked.redis.xtrim(STREAM, 1, approximate=False)
    with liked.mysql_global("time_zone", "+05:30"):
        folder = TOOLS[tool](liked)
        liked.run("replay", liked.dump("post_like"), "--dry-run", code=1)  # It has no checkpoint.
        assert_comes_back(liked, folder)


def test_mydumper_with_zstd_two_numbers_and_row_counts(liked):
    """Later releases than Debian's write these."""
    folder = mydumper(liked)
    whole = folder / "forum.post_like.sql"
    head, values = whole.read_bytes().split(b"VALUES\n")
    values = values.rstrip(b";\n").split(b",\n")
    chunks = [folder / f"forum.post_like.{number}.sql.zst" for number in ("00000", "00002.00001")]
    for chunk, part in zip(chunks, (values[:100], values[100:])):
        chunk.write_bytes(zstd(head + b"VALUES" + b"\n,".join(part) + b"\n;\n"))
    whole.unlink()
    (folder / "._forum.post_like.00000.sql.zst").write_bytes(b"\0\5\26\7")
    (folder / "metadata").write_text(
        "# Started dump at: 2025-01-01 03:00:00\n[config]\nquote-character = BACKTICK\n\n"
        "[`forum`.`post_like`]\nreal_table_name=post_like\nrows = 250\n\n"
        "[`forum`.`post`]\nreal_table_name=post\nrows = 100\n"
        "# Finished dump at: 2025-01-01 03:00:01\n"
    )
    assert_comes_back(liked, folder)
    refused = partial(assert_refused, liked, folder)
    refused("counts 250 rows of post_like, but its files have 100", chunks[1].unlink)
    refused("cut short inside its zstd data", edit(chunks[0], lambda data: data[:-1]))


def test_an_unfinished_mydumper_folder_is_refused(liked):
    folder = mydumper(liked)
    metadata, refused = folder / "metadata", partial(assert_refused, liked, folder)
    refused('no file "metadata"', lambda: metadata.rename(folder / "metadata.partial"))
    refused('no line "Finished dump at"', edit(metadata, lambda data: data[:30]))
    refused("cut short", edit(folder / "forum.post_like.sql", lambda data: data[:-2]))


def test_one_of_several_databases_is_chosen(liked):
    liked.sql("CREATE DATABASE staging")
    try:
        liked.sql("CREATE TABLE staging.post_like LIKE post_like")
        liked.sql("INSERT INTO staging.post_like VALUES (99, 99, NOW())")
        folder = mydumper(liked, databases="forum|staging")
    finally:
        liked.sql("DROP DATABASE staging")
    assert "several databases (forum, staging)" in liked.stderr_of("replay", folder, code=2)
    assert_comes_back(liked, folder, "--database", "forum")
    for folder in (folder, tab_dump(liked), shell_dump(liked)):
        said = liked.stderr_of("replay", folder, "--database", "shop", code=2)
        assert "no database shop (it has: forum" in said


def test_a_tab_folder_may_be_compressed_or_have_windows_line_ends(liked):
    folder = tab_dump(liked)
    for path in list(folder.iterdir()):
        data = b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n"
        path.with_name(path.name + ".gz").write_bytes(gzip.compress(data))
        path.unlink()
    assert_comes_back(liked, folder)


def test_an_incomplete_tab_folder_is_refused(liked):
    folder = tab_dump(liked)
    text, sql = folder / "post_like.txt", folder / "post_like.sql"
    refused = partial(assert_refused, liked, folder)
    refused("post_like.txt is missing", text.unlink)
    refused("post_like.sql is missing", sql.unlink)
    refused("post_like.sql has no CREATE TABLE", edit(sql, lambda data: b""))
    refused("post_like.txt:250: the dump was cut short", edit(text, lambda data: data[:-3]))
    refused("default separators", edit(text, lambda data: data.replace(b"\t", b",")))


def test_an_incomplete_shell_folder_is_refused(liked):
    folder = shell_dump(liked)
    chunk, refused = folder / "forum@post_like@1.tsv.zst", partial(assert_refused, liked, folder)
    refused("no file @.done.json", (folder / "@.done.json").unlink)
    refused("chunk 1 of forum@post_like is missing", chunk.unlink)
    refused("chunk 2 of forum@post_like", (folder / "forum@post_like@@2.tsv.zst").unlink)
    refused("cut short inside its zstd data", edit(chunk, lambda data: data[:-9]))
    refused("cut short after 0 of this file's", edit(chunk, lambda data: b""))
    refused("forum@post_like.json is missing", (folder / "forum@post_like.json").unlink)
    refused("forum.json: ", edit(folder / "forum.json", lambda data: data[:-9]))


def test_shell_partitions_and_tables_without_chunks(liked):
    folder = shell_dump(liked)
    for old, new in {"@0": "@p0", "@1": "@p1@0", "@@2": "@p1@@1"}.items():
        (folder / f"forum@post_like{old}.tsv.zst").rename(folder / f"forum@post_like{new}.tsv.zst")
    table = folder / "forum@post_like.json"
    basenames = {name: f"forum@post_like@{name}" for name in ("p0", "p1")}
    table.write_text(json.dumps({**json.loads(table.read_text()), "basenames": basenames}))
    assert_comes_back(liked, folder)


def test_a_file_in_zstd_is_read_and_another_folder_is_refused(liked):
    dump = liked.dump()
    edit(dump, lambda data: zstd(data[:999]) + zstd(data[999:]))()
    assert_comes_back(liked, dump)
    assert "not a dump by mydumper" in liked.stderr_of("replay", liked.folder, code=2)
