"""The daemon decodes stream entries in C, and the Redis functions do in Lua. The two must agree."""
import re

import pytest
from harness.deployment import STREAM

ADD, UNDO, INVALID = 1, 0, None


def fields(op="like", kind="post", target="1", user="{user}", more=()):
    return ["op", op, "type", kind, "id", target, "user", user, *more]


def padded_to(size):
    """Every user has four digits."""
    return fields(more=["x", "x" * (size - len("".join(fields(user="1000"))) - 1)])


# A valid case is about post 1, and about a user of its own.
CASES = {
    "like": (ADD, fields()),
    "unlike": (UNDO, fields("unlike")),
    "any letter case in op and type": (UNDO, fields("UnLike", "POST")),
    "the type's code": (ADD, fields(kind="1")),
    "another order": (ADD, ["user", "{user}", "id", "1", "type", "post", "op", "like"]),
    "quoted names and values": (ADD, [f'"{text}"' for text in fields(more=["at", "5000"])]),
    "one quote": (INVALID, fields(target='"1')),
    "quoted twice": (INVALID, fields(target='""1""')),
    "a name in upper case": (INVALID, ["OP", *fields()[1:]]),
    "a repeated op": (INVALID, fields(more=["op", "unlike"])),
    "a repeated id with the same value": (INVALID, fields(more=["id", "1"])),
    "a field repeated in quotes": (INVALID, fields(more=['"user"', "{user}"])),
    "a repeated time": (INVALID, fields(more=["at", "5000", "at", "5000"])),
    "a repeated hint": (INVALID, fields(more=["likesync_repeat", "1"] * 2)),
    "a repeated unknown field": (ADD, fields(more=["trace", "a", "trace", "b"])),
    "no op": (INVALID, fields()[2:]),
    "no type": (INVALID, fields()[:2] + fields()[4:]),
    "no id": (INVALID, fields()[:4] + fields()[6:]),
    "no user": (INVALID, fields()[:6]),
    "an unknown op": (INVALID, fields("love")),
    "an empty op": (INVALID, fields("")),
    "only un": (INVALID, fields("un")),
    "un twice": (INVALID, fields("ununlike")),
    "a verb of another type": (INVALID, fields(kind="user")),
    "an unknown type": (INVALID, fields(kind="photo")),
    "a code with a leading zero": (INVALID, fields(kind="01")),
    "an empty id": (INVALID, fields(target="")),
    "an id with a leading zero": (INVALID, fields(target="01")),
    "an id with a sign": (INVALID, fields(target="+1")),
    "an id with a space": (INVALID, fields(target="1 ")),
    "an id with a NUL": (INVALID, fields(target="1\0")),
    "an id that is too large": (INVALID, fields(target=str(2**64))),
    "a user that is no number": (INVALID, fields(user="{user}x")),
    "the undo of a bad user": (INVALID, fields("unlike", user="0{user}")),
    "a time": (ADD, fields(more=["at", "1700000000000"])),
    "an empty time": (INVALID, fields(more=["at", ""])),
    "a negative time": (INVALID, fields(more=["at", "-1"])),
    "a time with a fraction": (INVALID, fields(more=["at", "1700000000.5"])),
    "a time with a leading zero": (INVALID, fields(more=["at", "05000"])),
    "a date": (INVALID, fields(more=["at", "2024-01-01"])),
    "the last time of the year 9999": (ADD, fields(more=["at", "253402300799999"])),
    "a time in the year 10000": (INVALID, fields(more=["at", "253402300800000"])),
    "an undo at the largest time": (UNDO, fields("unlike", more=["at", str(2**64 - 1)])),
    "an undo above the largest time": (INVALID, fields("unlike", more=["at", str(2**64)])),
    "an undo with a bad time": (INVALID, fields("unlike", more=["at", "soon"])),
    "the largest entry": (ADD, padded_to(4096)),
    "an entry that is too large": (INVALID, padded_to(4097)),
}
USERS = dict(zip(CASES, range(1000, 10000)))
EXPECTED = {name: outcome for name, (outcome, _) in CASES.items()}

CALL_THE_DECODER = """
local settings = require('stream.deployment').open(KEYS[1]).settings
local relation, id, user, state = require('model.event').decode(settings, ARGV)
return relation and { relation.name, id, user, state }
"""


def entry(name):
    return [text.format(user=USERS[name]) for text in CASES[name][1]]


def test_the_lua_decoder(rig):
    library = rig.redis.execute_command("FUNCTION", "LIST", "WITHCODE")[0][-1]
    modules = re.fullmatch(r"#!.*?\n(.*)require\('api.library'\)\n", library, re.S)[1]
    script = rig.redis.script_load(modules + CALL_THE_DECODER)
    decoded = {name: rig.redis.evalsha(script, 1, STREAM, *entry(name)) for name in CASES}
    assert decoded == {
        name: None if state is INVALID else ["like:post", "1", str(USERS[name]), state]
        for name, state in EXPECTED.items()
    }


@pytest.mark.parametrize("liked_before", [False, True])
def test_the_c_decoder(rig, liked_before):
    """An add shows where there was no row before, and an undo where there was one."""
    if liked_before:
        rig.store_likes(1, USERS.values())
    rig.send([("XADD", STREAM, "*", *entry(name)) for name in CASES])
    ids = [entry_id for entry_id, _ in rig.redis.xrange(STREAM)]
    rig.drain()
    dead = {letter["entry"] for letter in rig.json("dead", "list")}
    assert [name for name, entry_id in zip(CASES, ids) if entry_id in dead] == [
        name for name, state in EXPECTED.items() if state is INVALID
    ]
    liked = {ADD, INVALID} if liked_before else {ADD}
    rig.assert_likes({(1, USERS[name]) for name, state in EXPECTED.items() if state in liked})
