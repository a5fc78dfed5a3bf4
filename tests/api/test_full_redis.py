"""A Redis that is past maxmemory refuses to load functions, and the daemon has to free it."""
import pytest
import redis
from harness.deployment import STREAM, event
from harness.older_library import install_older_library
from harness.permissions import ACLS, AS_DAEMON
from harness.servers import until

PAIRS = {(post, user) for post in range(1, 11) for user in range(2000)}


def remove_library(rig):
    rig.redis.execute_command("FUNCTION", "FLUSH")


def fill_up(rig, acl=ACLS["likesync"]):
    rig.redis.execute_command(*acl)
    rig.configure('keep_cached = "never";', redis=AS_DAEMON)
    rig.send(event("like", "post", *pair) for pair in PAIRS)
    rig.redis.config_set("maxmemory", 1)


@pytest.mark.parametrize("prepare", [remove_library, install_older_library])
def test_the_backlog_is_stored_and_the_functions_are_loaded_once_there_is_room(rig, prepare):
    current = rig.once("_version")
    prepare(rig)
    fill_up(rig)
    assert "maxmemory" in rig.stderr_of("init", code=3)
    rig.start()
    rig.wait()
    rig.assert_likes(PAIRS)
    until(lambda: rig.redis.xlen(STREAM) < 1000)
    assert rig.log.read_text().count("refuses to load") == 1

    rig.redis.config_set("maxmemory", 0)
    rig.logs("functions are loaded")
    assert rig.once("_version") == current
    assert rig.call("likes", "post", 5, 1) == [[1, 2000]]
    assert rig.log.read_text().count("leading") == 1


def test_commands_add_no_events_to_a_full_redis(rig):
    rig.send([event("like", "post", 404, 1)])
    rig.drain()
    rig.insert("post (id, user_id)", [(404, 1)])
    remove_library(rig)
    rig.redis.config_set("maxmemory", 1)
    assert "OOM" in rig.stderr_of("dead", "retry", "--all", code=3)
    rig.assert_likes(set())


def test_without_eval_the_daemon_names_maxmemory_and_the_remedy(rig):
    remove_library(rig)
    fill_up(rig, [word for word in ACLS["likesync"] if word != "+eval"])
    assert "raise maxmemory" in rig.stderr_of("run", "--drain", code=3)
    with pytest.raises(redis.ResponseError, match="not found"):
        rig.once("_version")
