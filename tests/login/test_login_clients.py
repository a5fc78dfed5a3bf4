"""The login caches through the verbs, the library, the script and the Python example."""
import copy
import ctypes
import importlib.util
import json
import os
import subprocess
import time
from pathlib import Path

import pytest
import redis
from harness import library as lib
from harness.deployment import ROOT, STREAM
from harness.permissions import ACLS, AS_DAEMON
from harness.servers import until

CACHES = 'rows = { user = { columns = ["name", "photo"]; }; }; tickets = {}; captchas = {};'
TICKET = "0123456789abcdef0123456789abcdef"
PHOTO = bytes(range(256)) * 255
HOUR_MS = 3600 * 1000


@pytest.fixture
def forum(bare):
    bare.sql("CREATE TABLE user (id INT PRIMARY KEY, name VARCHAR(50), photo BLOB) CHARSET utf8mb4")
    bare.insert("user", [(1, 'Zoë "Z"\n', None), (2, "", PHOTO)])
    bare.set_up(CACHES)
    bare.start()
    return bare


def is_in_an_hour(time_ms):
    return abs(time_ms - time.time() * 1000 - HOUR_MS) < 60000


def test_the_verbs_for_rows(forum):
    assert forum.cli("rows", "user", 1, 3) == (
        'id=1 found=1 name="Zoë \\"Z\\"\\n" photo=null\nid=3 found=0\n'
    )
    assert forum.json("rows", "user", 2, 3) == [["name", "", "photo", {"hex": PHOTO.hex()}], []]
    forum.sql("UPDATE user SET photo = %s WHERE id = 1", [b"a\0b"])
    assert forum.cli("invalidate", "user", 1) == ""
    assert forum.json("rows", "user", 1)[0][3] == "a\0b"
    forum.stop()
    assert "daemon is stopped" in forum.stderr_of("rows", "user", 1, 4, "--timeout", "9ms", code=1)


def test_the_verbs_for_tickets(forum):
    def piped(verb, *args):
        command = [forum.program, "ticket", verb, "-", *map(str, args), "-c", forum.config]
        options = {"text": True, "capture_output": True, "env": forum.environment}
        done = subprocess.run(command, input=TICKET + "\n", **options)
        assert TICKET not in done.stderr
        return done.returncode, done.stdout

    assert piped("lookup") == (1, "")
    expiry = int(piped("issue", 34, HOUR_MS)[1])
    assert is_in_an_hour(expiry)
    forum.wait()
    assert forum.sql("SELECT ticket, user_id, status FROM login_ticket") == [(TICKET, 34, 0)]
    assert piped("lookup") == (0, f"user=34 expires={expiry}\n")
    assert forum.json("ticket", "lookup", TICKET) == ["34", expiry]
    assert piped("logout") == (0, "")
    assert piped("lookup", "--json") == (1, "[]\n")


def test_a_logout_ends_every_ticket_on_standard_input(forum):
    for ticket in ("a", "b", "c", "kept"):
        forum.once("ticket_issue", ticket, 34, HOUR_MS)
    command = [forum.program, "ticket", "logout", "-", "-c", forum.config]
    subprocess.run(command, input=b"a\r\n\nb\nc", env=forum.environment, check=True)
    forum.wait()
    assert forum.sql("SELECT ticket FROM login_ticket WHERE status = 0") == [("kept",)]


def test_no_message_quotes_a_ticket(forum):
    for args in (
        ["issue", TICKET, 34, "soon"],
        ["issue", TICKET + " x", 34, 1],
        ["issue", 34, TICKET, 1],
        ["lookup", "--" + TICKET],
        ["lookup", TICKET, TICKET],
        [TICKET],
    ):
        assert TICKET not in forum.stderr_of("ticket", *args, code=2)
    forum.stop()
    forum.redis.execute_command("FUNCTION", "FLUSH")
    code = "redis.register_function('likesync_ticket_lookup', function(_, args)"
    code += ' return redis.error_reply("ERR no access to the \'" .. args[1] .. "\' key") end)'
    forum.redis.execute_command("FUNCTION", "LOAD", "#!lua name=other\n" + code)
    assert forum.stderr_of("ticket", "lookup", TICKET, code=3).endswith("no access to the\n")


def test_the_verbs_for_captchas(forum):
    for answer, code in (("X7KP", 0), ("nope", 1)):
        assert forum.cli("captcha", "store", "owner", "x7Kp") == ""
        checked = forum.run("captcha", "check", "owner", answer, "--json", code=code)
        assert json.loads(checked.stdout) == 1 - code
        assert "tried before" in forum.stderr_of("captcha", "check", "owner", "x7Kp", code=1)


def test_a_cache_that_is_not_configured_is_bad_usage(rig):
    for args in (["rows", "user", 1], ["ticket", "lookup", TICKET], ["captcha", "store", 1, 2]):
        assert "INVALID" in rig.stderr_of(*args, code=2)


def test_the_library_repeats_an_issue_and_never_a_captcha_check(forum, prefix, proxy):
    library = lib.load(prefix)
    with lib.Client(library, library.likesync_open(b"127.0.0.1", proxy.port, 0, None)) as client:
        client.set_deadline(30000)
        expiry, correct = ctypes.c_int64(), ctypes.c_int(1)
        proxy.lose("ticket_issue", "close")
        arguments = (TICKET, "34", ctypes.c_int64(HOUR_MS), ctypes.byref(expiry))
        assert client.call("ticket_issue", *arguments) == lib.OK
        assert forum.call("ticket_lookup", TICKET) == ["34", expiry.value]

        assert client.call("captcha_store", "owner", "text") == lib.OK
        proxy.lose("captcha_check", "close")
        assert client.call("captcha_check", "owner", "text", ctypes.byref(correct)) == lib.LOST
        assert correct.value == 0


def test_the_library_reports_each_allocation_that_fails(forum):
    forum.cli("rows", "user", 1, 2)
    program = Path(os.environ["LIKESYNC_BUILD"]) / "tests/short-of-memory"
    # The client, its stream and its host, the command, and each row.
    assert lib.output(program, forum.redis_server.socket, env=forum.environment) == "6\n"


def test_a_full_redis_serves_lookups_and_logouts_and_takes_no_more(forum, both_ways):
    expiry = forum.once("ticket_issue", TICKET, 34, HOUR_MS)
    assert forum.once("captcha_store", "owner", "text") == 1
    forum.cli("rows", "user", 1)
    forum.wait()
    forum.stop()
    forum.redis.config_set("maxmemory", 100_000)
    for call in (["ticket_issue", TICKET[::-1], 34, HOUR_MS], ["captcha_store", "other", "text"]):
        with pytest.raises(redis.ResponseError, match="^(OOM )?command not allowed"):
            forum.once(*call)
    assert forum.redis.xlen(STREAM) == 1
    assert forum.once("rows", "user", 1, 2) == [["name", 'Zoë "Z"\n', "photo", None], None]
    assert forum.once("invalidate", "user", 1) == 1
    assert [forum.once("captcha_check", "owner", "TEXT") for _ in range(2)] == [1, 0]
    assert forum.once("ticket_lookup", TICKET) == ["34", expiry]
    assert forum.once("ticket_logout", TICKET) == 1
    assert forum.once("ticket_lookup", TICKET) == []


def test_the_manuals_redis_users_can_use_the_login_caches(forum, both_ways, request):
    forum.stop()
    for words in ACLS.values():
        forum.redis.execute_command(*words)
    if request.node.callspec.params["both_ways"] == "EVAL":
        forum.redis.execute_command("ACL", "SETUSER", "app", "-fcall", "+eval", "+evalsha")
    forum.configure(CACHES, redis=AS_DAEMON)
    forum.redis.zadd(f"{STREAM}:ledger", {"long expired": 1})
    forum.start()
    app = copy.copy(forum)
    app.redis = forum.redis_server.connect(username="app", password="PASSWORD")

    until(lambda: app.once("rows", "user", 1, 3), [["name", 'Zoë "Z"\n', "photo", None], []])
    assert app.once("invalidate", "user", 1) == app.once("captcha_store", "owner", "text") == 1
    assert app.once("captcha_check", "owner", "TEXT") == 1
    expiry = app.once("ticket_issue", TICKET, 34, HOUR_MS)
    forum.wait()
    assert [app.call("ticket_lookup", one) for one in (TICKET, "guess")] == [["34", expiry], []]
    assert app.once("ticket_logout", TICKET) == app.once("ticket_logout", "made-up") == 1
    forum.wait()
    assert forum.sql("SELECT ticket, status FROM login_ticket") == [(TICKET, 1)]
    assert forum.redis.execute_command("ACL", "LOG") == []


@pytest.fixture
def example():
    spec = importlib.util.spec_from_file_location("example", ROOT / "examples/python/likesync.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_the_python_example_does_not_repeat_a_toggle(forum, example, proxy):
    app = example.Likesync(f"redis://127.0.0.1:{proxy.port}", deadline_s=30)
    assert app.likes("post", 34, [65]) == [(0, 0)]
    proxy.lose("likesync_toggle", "close")
    with pytest.raises(redis.ConnectionError):
        app.toggle("post", 65, 34)
    assert app.likes("post", 34, [65]) == [(1, 1)]


def test_every_method_of_the_python_example(forum, example):
    url = f"unix://{forum.redis_server.socket}"
    app = example.Likesync(url, deadline_s=30)

    assert app.likes("post", 34, [65]) == app.follows("user", 34, [9]) == [(0, 0)]
    writes = [write("post", 65, 34) for write in (app.like, app.unlike, app.toggle)]
    writes += [write("like", "post", 65, 34) for write in (app.remove, app.add, app.flip)]
    writes += [write("user", 9, 34) for write in (app.follow, app.unfollow, app.follow)]
    assert writes == [(1, 1, 1), (0, 0, 1)] * 4 + [(1, 1, 1)]
    assert app.states("follow", "user", None, [9]) == [(0, 1)]
    assert app.received(1005) == 0
    followers, followees = app.followers("user", None, 9, 0, 5), app.followees("user", 34, 34, 0, 5)
    at_ms = followers.members[0].at_ms
    assert followers == app.users("follow", "user", None, 9, 0, 5) == (1, [("34", at_ms, 0)])
    assert followees == app.targets("follow", "user", 34, 34, 0, 5) == (1, [("9", at_ms, 1)])

    assert app.rows("user", [2, 3]) == [{"name": b"", "photo": PHOTO}, {}]
    expiry = app.ticket_issue(TICKET, 34, HOUR_MS)
    assert app.ticket_lookup(TICKET) == ("34", expiry)
    app.ticket_logout(TICKET)
    assert app.ticket_lookup(TICKET) is None
    app.captcha_store("owner", "text")
    assert [app.captcha_check("owner", "TEXT") for _ in range(2)] == [True, False]

    forum.stop()
    app = example.Likesync(url, deadline_s=0.02)
    app.invalidate("user", 2)
    assert app.rows("user", [2]) == [None]
    assert app.likes("post", None, [65, 1]) == [(0, 0), (0, None)]
    with pytest.raises(example.Cold):
        app.toggle("post", 1, 34)
