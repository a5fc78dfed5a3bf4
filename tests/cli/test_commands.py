"""The command line, as an operator meets it."""
import json
import os
import re
import shutil
import subprocess
import time

import pytest
from harness.layouts import FLAGS
from harness.deployment import ROOT, STREAM, event
from harness.servers import MysqlServer, RedisServer, free_port, until


def test_every_command_has_help_and_is_in_the_manual(bare):
    listing = bare.cli("--help").split("Commands:\n")[1].split("\n\n")[0]
    names = [line[:17].strip() for line in listing.splitlines()]
    assert {"init", "run", "dead list", "followees"} <= set(names)
    manual = (ROOT / "docs/commands.md").read_text()
    bare.config.unlink()
    for name in names:
        text = bare.cli(*name.split(), "--help")
        assert text.startswith(f"Usage: likesync {name} ")
        for word in [f"`{name}"] + re.findall(r"--[a-z-]+", text):
            assert word in manual
    assert re.fullmatch(r"likesync \d+\.\d+\.\d+ \(format 1\)\n", bare.cli("--version"))


@pytest.mark.parametrize(
    "args, message",
    [
        ([], "name a command"),
        (["frob"], 'unknown command "frob"'),
        (["dead"], "dead list"),
        (["run", "--frob"], "unknown option --frob"),
        (["run", "--json"], "run takes no --json"),
        (["run", "now"], "takes no arguments"),
        (["like", "post", 1], "TYPE ID USER"),
        (["like", "post", "x", 1], "INVALID id"),
        (["wait", "--timeout", "30"], "such as 30s"),
    ],
)
def test_bad_usage_exits_2_and_says_why(rig, args, message):
    assert message in rig.complaint(*args, code=2)


def test_the_environment_can_name_the_config(rig):
    environment = {**rig.environment, "LIKESYNC_CONFIG": str(rig.config)}
    done = subprocess.run([rig.program, "status"], env=environment, capture_output=True, text=True)
    assert done.stdout.split()[:2] == ["state", "stopped"]


def test_a_config_that_does_not_fit_the_tables_names_its_line(rig):
    rig.configure(FLAGS.replace('user = "user_id"', 'user = "uid"', 1))
    expected = (
        'likesync.conf:4: relation "like post": table post_like has no column "uid"'
        " (it has: post_id, user_id, created_at)"
    )
    for command in ("init", "run", "warm"):
        assert expected in rig.complaint(command, code=2)


def test_before_init_commands_say_to_run_it(bare):
    assert "likesync init" in bare.complaint("like", "post", 1, 1, code=3)
    assert "likesync init" in bare.complaint("run", "--drain", code=2)
    assert "likesync init" in bare.complaint("dead", "list", code=2)
    assert "likesync init" in bare.complaint("like", "post", 1, 1, "--timeout", "9ms", code=1)


def test_init_again_changes_nothing(rig):
    rig.store_likes(1, [1])
    assert "every table is there" in rig.cli("init")
    rig.assert_likes({(1, 1)})


def test_a_dba_can_run_the_printed_sql_and_grant_little(bare):
    with bare.redis_server.down():
        script = bare.cli("init", "--print")
    assert bare.sql("SHOW TABLES") == []
    assert script.startswith((ROOT / "sql/default_tables.sql").read_text())
    for statement in script.split(";")[:-1]:
        bare.sql(statement)
    bare.sql("REVOKE ALL ON forum.* FROM app@localhost")
    bare.sql("GRANT SELECT, INSERT, UPDATE, DELETE ON forum.* TO app@localhost")
    bare.set_up()
    bare.send([event("like", "post", 1, 1)])
    bare.drain()
    bare.assert_likes({(1, 1)})


def test_status_follows_the_backlog(rig):
    assert rig.status("state", "backlog", "dead", "lag_ms") == ("stopped", 0, 0, 0)
    old_ms = int(time.time() * 1000) - 60000
    rig.redis.xadd(STREAM, {"op": "like", "type": "post", "id": 1, "user": 1}, id=f"{old_ms}-0")
    rig.send([event("like", "post", 1, 2)])
    assert rig.status("backlog", "retained_since") == (2, old_ms)
    assert rig.status("lag_ms") >= 60000
    assert "backlog 2" in rig.complaint("wait", "--timeout", "50ms", code=1)
    rig.start()
    rig.wait()
    assert rig.status("state", "backlog", "lag_ms", "retained_since") == ("running", 0, 0, old_ms)
    rig.stop()
    rig.send([event("like", "post", 1, 3)])
    assert rig.status("state", "backlog") == ("stopped", 1)


def test_status_watch_prints_a_line_each_time(rig):
    command = [rig.program, "status", "--watch", "--json", "-c", rig.config]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watch:
        assert json.loads(watch.stdout.readline())["backlog"] == 0
        rig.send([event("like", "post", 1, 1)])
        until(lambda: json.loads(watch.stdout.readline())["backlog"], 1)
        watch.stdout.close()
        assert watch.wait(timeout=10) == 0


def test_status_watch_shows_rates_and_the_time_left(bare):
    bare.set_up('batch_size = 100; flush_interval = "1h";')
    bare.send(event("like", "post", 1, user) for user in range(99))
    command = [bare.program, "status", "--watch", "--json", "-c", bare.config]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watch:

        def look_for(backlog):
            return next(s for s in map(json.loads, watch.stdout) if s["backlog"] == backlog)

        assert look_for(99)["drain_ms"] is None
        bare.start()  # It flushes once.
        bare.wait()
        bare.send(event("like", "post", 2, user) for user in range(9))
        status = look_for(9)
        watch.kill()
    assert status["out_per_s"] > status["in_per_s"] > 0
    assert 0 < status["drain_ms"] < 10_000


def test_verbs_answer_from_a_cold_cache(rig):
    rig.store_likes(65, [1, 34])
    rig.start()
    assert rig.cli("like", "post", 65, 34) == "state=1 count=2 changed=0\n"
    assert rig.json("toggle", "post", 66, 34) == [1, 1, 1]
    assert rig.json("unlike", "post", 65, 1) == [0, 1, 1]
    assert rig.cli("likes", "post", "", 65, 67) == "id=65 state=0 count=1\nid=67 state=0 count=0\n"
    assert rig.json("follow", "user", 9, 34) == [1, 1, 1]
    assert rig.json("unfollow", "user", 8, 34) == [0, 0, 0]
    assert rig.json("follows", "user", 34, 9) == [[1, 1]]
    assert re.fullmatch(
        r"total=1\nid=34 at=\d+ state=0\n", rig.cli("followers", "user", "", 9, 0, 5)
    )
    assert rig.json("followees", "user", "", 34, 0, 0) == [1, []]
    rig.wait()
    assert rig.cli("received", 1005) == "1\n"


def test_the_general_verbs_take_the_relations_verb_first(rig):
    rig.start()
    assert rig.json("add", "follow", "user", 9, 34) == [1, 1, 1]
    assert rig.json("flip", "like", "post", 65, 34) == [1, 1, 1]
    assert rig.cli("states", "like", "post", 34, 65) == "id=65 state=1 count=1\n"
    at_ms = int(rig.redis.zscore("follower:3:9", 34))
    assert rig.json("users", "follow", "user", 34, 9, 0, '"5"') == [1, [["34", at_ms, 0]]]
    assert rig.json("targets", "follow", "user", 34, 34, 0, 5) == [1, [["9", at_ms, 1]]]
    assert "INVALID offset" in rig.complaint("followers", "user", "", 9, "x", 5, code=2)
    assert "INVALID limit" in rig.complaint("followers", "user", "", 9, 0, 501, code=2)


def test_with_no_daemon_a_write_lands_and_a_read_gives_up(rig):
    assert rig.cli("like", "post", 1, 1) == "state=1 count=unknown changed=unknown\n"
    assert "daemon is stopped" in rig.complaint("received", 1, "--timeout", "50ms", code=1)
    assert rig.status("backlog") == 1


@pytest.mark.parametrize("server", ["redis", "mysql"])
def test_a_newer_format_is_refused(rig, server):
    assert rig.value("SELECT version FROM likesync_format") == 1
    assert rig.redis.hget(f"{STREAM}:state", "format") == "1"
    if server == "redis":
        rig.redis.hset(f"{STREAM}:state", "format", 2)
    else:
        rig.sql("INSERT INTO likesync_format VALUES (2)")
    rig.send([event("like", "post", 1, 1)])
    for command in ("init", "run", "status", "warm"):
        assert "upgrade likesync" in rig.complaint(command, code=2)
    rig.assert_likes(set())


@pytest.mark.parametrize("revision, replaced", [(0, True), (1000, False)])
def test_only_an_older_library_is_replaced(rig, revision, replaced):
    code = rig.redis.execute_command("FUNCTION", "LIST", "WITHCODE")[0][-1]
    other = re.sub(r"DIGEST = \d+, '\w+'", f"DIGEST = {revision}, 'other'", code)
    rig.redis.execute_command("FUNCTION", "LOAD", "REPLACE", other)
    rig.drain()
    assert (rig.once("_version")[1] != "other") == replaced


def test_tcp_a_database_number_and_passwords(bare):
    redis_port, mysql_port = free_port(), free_port()
    tcp = ["--skip-networking=0", "--bind-address=127.0.0.1", f"--port={mysql_port}"]
    with (
        RedisServer("--port", str(redis_port), "--bind", "127.0.0.1") as redis_server,
        MysqlServer(*tcp) as mysql_server,
        mysql_server.connect() as mysql,
    ):
        cache = redis_server.connect(db=11)
        cache.execute_command("ACL", "SETUSER", "app", "on", ">pâss word", "~*", "&*", "+@all")
        for statement in (
            "SET NAMES utf8mb4",
            "CREATE DATABASE forum",
            "CREATE USER app@'%' IDENTIFIED BY 'pâss word'",
            "GRANT ALL ON forum.* TO app@'%'",
        ):
            mysql.cursor().execute(statement)
        login = 'user = "app"; password = "pâss word";'
        bare.config.write_text(
            f'redis = {{ host = "127.0.0.1"; port = {redis_port}; db = 11; {login} }};'
            f'mysql = {{ host = "localhost"; port = {mysql_port}; database = "forum"; {login} }};'
        )
        bare.cli("init")
        bare.cli("follow", "user", 1, 2)
        bare.drain()
        assert mysql.cursor().execute("SELECT * FROM forum.follow") == 1
        assert cache.xlen(STREAM) == 1
        bare.config.write_text(bare.config.read_text().replace("pâss", "pass", 1))
        assert "refuses the user or password" in bare.complaint("wait", code=3)


def test_the_installed_program_finds_its_config_and_keeps_it(bare, tmp_path):
    prefix = tmp_path / "prefix"
    install = ["cmake", "--install", os.environ["LIKESYNC_BUILD"], "--prefix", prefix]
    subprocess.run(install, check=True)
    assert (prefix / "etc/likesync.conf").read_text() == (ROOT / "etc/likesync.conf").read_text()
    shutil.copy(bare.config, prefix / "etc/likesync.conf")
    subprocess.run(install, check=True)
    environment = {name: value for name, value in os.environ.items() if "LIKESYNC" not in name}
    for args in (["init"], ["follow", "user", "1", "2"], ["run", "--drain"]):
        subprocess.run([prefix / "bin/likesync", *args], check=True, cwd="/", env=environment)
    assert bare.sql("SELECT entity_id, user_id FROM follow") == [(1, 2)]
