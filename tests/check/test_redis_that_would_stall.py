"""`check` finds a Redis on which the daemon would not work, or would work badly."""
import re

import pytest
from harness.deployment import event
from harness.layouts import SETS
from harness.permissions import ACLS, AS_DAEMON
from harness.servers import RedisServer, until

RULES = ACLS["likesync"][5:]


def problems(rig):
    return "\n".join(re.findall("^problem: .*", rig.run("check", code=1).stdout, re.M))


def assert_works(rig):
    rig.cli("check")
    rig.send([event("like", "post", 1, 1)])
    rig.drain()
    rig.assert_likes({(1, 1)})


def set_rules(rig, rules):
    rig.redis.execute_command("ACL", "SETUSER", "likesync", "reset", "on", ">PASSWORD", *rules)


def run_printed_rules(rig):
    done = rig.run("check", code=None)
    printed = re.search("^problem: .* run (ACL SETUSER .*)", done.stdout, re.M)
    assert printed and done.returncode != 0, done.stdout
    rig.redis.execute_command(*printed[1].split())
    return printed[1].split()[3:]


@pytest.mark.parametrize("setting", ["min-replicas-to-write", "maxmemory"])
def test_a_setting_that_makes_redis_refuse_writes_is_named(rig, setting):
    rig.redis.config_set(setting, 1)
    assert re.fullmatch(f"problem: Redis refuses writes, .*{setting}.*", problems(rig))
    rig.redis.config_set(setting, 0)
    assert_works(rig)


def test_a_failed_snapshot_is_named(rig):
    def save(outcome):
        rig.redis.bgsave()
        fields = ("rdb_bgsave_in_progress", "rdb_last_bgsave_status")
        until(lambda: [rig.redis.info()[field] for field in fields], [0, outcome])

    obstacle = rig.redis_server.folder / "dump.rdb"
    obstacle.mkdir()
    rig.redis.config_set("save", "3600 1")
    save("err")
    assert "cannot save to its disk" in problems(rig)
    obstacle.rmdir()
    save("ok")
    assert_works(rig)


def test_a_full_redis_without_the_functions_is_blamed_on_maxmemory(rig):
    rig.redis.execute_command("FUNCTION", "FLUSH")
    assert "lacks this release's functions" in rig.cli("check")
    rig.redis.config_set("maxmemory", 1)
    assert re.search("lacks this release's functions.*raise maxmemory", problems(rig))
    rig.redis.config_set("maxmemory", 0)
    rig.cli("init")
    assert_works(rig)


def test_the_printed_acl_has_every_command_of_the_manual(bare):
    """If this fails, add the manual's new command to check/permissions.lua."""
    bare.set_up("tickets = {};")
    bare.configure("tickets = {};", redis=AS_DAEMON)
    set_rules(bare, [])
    assert run_printed_rules(bare) == ["+fcall", "~likesync:events*"]
    printed = set(re.findall(r"\+[a-z|]+", " ".join(run_printed_rules(bare))))
    optional = {"+fcall", "+eval", "+select", "+config|get"}
    assert printed == {rule for rule in RULES if rule[0] == "+"} - optional
    assert_works(bare)


@pytest.mark.parametrize(
    "rules, named",
    [
        ([*RULES, "-xtrim"], "+xtrim"),
        ([rule for rule in RULES if rule != "~POST_USERID:*"], "~POST_USERID:*-*"),
        ([rule.replace("~follower", "%R~follower") for rule in RULES], "~follower:3:*"),
        (["+@all", "~*"], "&likesync:events:bell"),
        ([rule for rule in RULES if "keyevent" not in rule], "&__keyevent@0__:expired)"),
        (["+@all", "~*", "&*", "-@pubsub"], "+subscribe"),
    ],
)
def test_a_missing_command_key_or_channel_is_named(rig, rules, named):
    rig.configure(redis=AS_DAEMON)
    set_rules(rig, rules)
    assert named in run_printed_rules(rig)
    rig.start()
    assert rig.call("followers", "user", 1, 2, 0, 5) == [0, []]
    until(lambda: rig.redis.pubsub_numsub("likesync:events:bell")[0][1], 1)
    assert_works(rig)


def test_a_renamed_command_is_named(rig):
    with RedisServer("--rename-command", "UNLINK", "") as other:
        rig.config.write_text(rig.config.read_text().replace(rig.redis_server.socket, other.socket))
        rig.cli("init")
        assert "needs the command unlink: take it out of rename-command" in problems(rig)


def test_a_starting_daemon_logs_what_its_acl_lacks(rig):
    rig.configure(redis=AS_DAEMON)
    set_rules(rig, [*RULES, "-zscan"])
    assert "ACL SETUSER likesync +zscan" in rig.run("run", "--drain").stderr


@pytest.mark.parametrize(
    "setting, bad, good, text",
    [
        ("maxmemory-policy", "volatile-ttl", "volatile-lru", "evicts the daemon's lease"),
        ("lazyfree-lazy-expire", "no", "yes", "set lazyfree-lazy-expire yes"),
    ],
)
def test_a_risky_setting_gets_a_warning(rig, setting, bad, good, text):
    rig.redis.config_set(setting, bad)
    assert text in rig.cli("check")
    rig.redis.config_set(setting, good)
    assert setting not in rig.cli("check")


def test_keys_that_await_an_import_are_named_before_any_daemon_has_run(bare):
    bare.set_up(SETS)
    bare.once("like", "post", 2, 7)
    assert "likesync import" not in bare.cli("check")
    bare.redis.sadd("like:entity:1:1", 7)
    assert re.findall(r"(\S+) may have keys that MySQL lacks", bare.cli("check")) == ["like:post"]
    assert bare.sql("SELECT * FROM likesync_view") == []
    bare.cli("import")
    assert "likesync import" not in bare.cli("check")
