"""Dumps of the database `forum` that are folders.

mydumper and mysqldump write theirs. MySQL Shell is in no Debian release, so `shell_dump` writes the
layout that Shell's own source code describes.
"""
import json
import subprocess


def zstd(data):
    return subprocess.run(["zstd", "-q"], input=data, capture_output=True, check=True).stdout


def mydumper(rig, *options, databases="forum"):
    folder = rig.folder / "mydumper"
    login = ["--socket", rig.mysql_server.socket, "--user", "root"]
    which = ["--regex", rf"^({databases})\.", "--outputdir", folder]
    subprocess.run(["mydumper", *login, *which, *options], check=True)
    return folder


def tab_dump(rig, *options):
    """The server itself writes the rows, so its secure_file_priv must allow that."""
    folder = rig.folder / "tab"
    folder.mkdir()
    command = [*rig.mysql_server.dump_command(), f"--tab={folder}", *options, "forum"]
    subprocess.run(command, check=True)
    return folder


def shell_value(value, options):
    if value is None:
        return "\\N"
    escapes = dict(zip("\\\0\b\n\r\t\x1a", "\\0bnrtZ"))
    for special in options["fieldsEnclosedBy"] + options["fieldsTerminatedBy"]:
        escapes.setdefault(special, special)
    text = "".join("\\" + escapes[c] if c in escapes else c for c in value)
    return options["fieldsEnclosedBy"] + text + options["fieldsEnclosedBy"]


def shell_rows(rig, table, options):
    """Returns the table's lines, and adds its columns to `options`."""
    columns = rig.sql(
        "SELECT COLUMN_NAME, DATA_TYPE REGEXP 'binary|bit|blob' FROM information_schema.COLUMNS"
        " WHERE TABLE_SCHEMA = 'forum' AND TABLE_NAME = %s"
        " AND COALESCE(GENERATION_EXPRESSION, '') = '' ORDER BY ORDINAL_POSITION",
        [table],
    )
    options["columns"] = [name for name, _ in columns]
    options["decodeColumns"] = {name: "FROM_BASE64" for name, binary in columns if binary}
    values = [f"TO_BASE64(`{n}`)" if binary else f"CAST(`{n}` AS CHAR)" for n, binary in columns]
    return [
        options["fieldsTerminatedBy"].join(shell_value(value, options) for value in row)
        + options["linesTerminatedBy"]
        for row in rig.sql(f"SELECT {', '.join(values)} FROM `{table}`")
    ]


def shell_dump(rig, chunk_rows=100, **dialect):
    folder, sizes = rig.folder / "shell", {}
    folder.mkdir()

    def save(name, **fields):
        (folder / f"{name}.json").write_text(json.dumps(fields, indent=4))

    rig.sql("SET time_zone = '+00:00'")
    tables = {table: f"forum@{table}" for (table,) in rig.sql("SHOW TABLES")}
    for table, basename in tables.items():
        options = dict(fieldsTerminatedBy="\t", fieldsEnclosedBy="", fieldsEscapedBy="\\")
        options = {**options, "linesTerminatedBy": "\n", **dialect}
        lines = shell_rows(rig, table, options)
        save(basename, options=options, includesData=True, extension="tsv.zst", chunking=True)
        last = len(lines) // chunk_rows
        for chunk in range(last + 1):
            name = f"{basename}{'@@' if chunk == last else '@'}{chunk}.tsv.zst"
            data = "".join(lines[chunk * chunk_rows :][:chunk_rows]).encode()
            (folder / name).write_bytes(zstd(data))
            sizes[name] = len(data)
    rig.sql("SET time_zone = DEFAULT")
    save("forum", schema="forum", tables=list(tables), basenames=tables)
    names = dict(schemas=["forum"], basenames={"forum": "forum"})
    save("@", **names, defaultCharacterSet="utf8mb4", tzUtc=True)
    save("@.done", chunkFileBytes=sizes)
    return folder
