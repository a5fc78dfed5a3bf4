"""Seeded traffic, and a record of the writes that Redis has acknowledged."""
import collections

import redis
from harness.deployment import STREAM, author_of, event, function

VERBS = {"post": "like", "comment": "like", "user": "follow"}
ROWS = {
    "post": "SELECT post_id, user_id FROM post_like WHERE post_id",
    "comment": "SELECT comment_id, user_id FROM comment_like WHERE comment_id",
    "user": "SELECT entity_id, user_id FROM follow WHERE entity_id",
}
VIRAL = 1
EVENTS_PER_TARGET, TARGETS_AT_ONCE, USERS_AT_ONCE = 500, 20, 60


def targets_for(events):
    return events // EVENTS_PER_TARGET + TARGETS_AT_ONCE + 2


class Traffic:
    """A pair is (type, target, user). The traffic moves on to new targets and users, so that no
    later write hides a fault."""

    def __init__(self, rig, random):
        self.rig, self.random = rig, random
        self.users = collections.defaultdict(set)  # by type and target
        self.followed = collections.defaultdict(set)  # by user
        self.plain = set()  # pairs whose last write is a plain event that the cache may lack
        # Set while a fault has dropped writes: the pairs whose last write was among them.
        self.maybe_lost = None
        self.events = self.answers = 0

    def is_active(self, pair):
        return pair[2] in self.users[pair[:2]]

    def record(self, pair, is_active):
        kind, target, user = pair
        change = set.add if is_active else set.discard
        change(self.users[kind, target], user)
        if kind == "user":
            change(self.followed[user], target)

    def pick(self):
        rng, first = self.random, self.events // EVENTS_PER_TARGET + VIRAL + 1
        kind = rng.choice(list(VERBS))
        if rng.random() < 0.03:
            return kind, VIRAL, 10**6 + rng.randrange(3000)
        return kind, first + rng.randrange(TARGETS_AT_ONCE), first + rng.randrange(USERS_AT_ONCE)

    def next_actions(self):
        """A write, and sometimes a read after it. Each is (action, pair, Redis command)."""
        rng, pair = self.random, self.pick()
        kind, target, user = pair
        action = rng.choices(["add", "remove", "toggle"], [12, 7, kind != "user"])[0]
        if action == "toggle":
            yield action, pair, function("toggle", *pair)
        else:
            op = "un" * (action == "remove") + VERBS[kind]
            yield action, pair, rng.choice([event, function])(op, *pair)
        if rng.random() < 0.1:
            kind, target, user = pair = rng.choice([pair, self.pick()])
            yield "read", pair, function(VERBS[kind] + "s", kind, user, target)

    def check_answer(self, pair, state):
        if state is not None and self.maybe_lost is None and pair not in self.plain:
            assert state == self.is_active(pair), f"an older answer for {pair}"
            self.answers += 1

    def handle_reply(self, action, pair, command, reply):
        if action == "read":
            return self.check_answer(pair, reply[0][0])
        if action == "toggle":
            self.check_answer(pair, 1 - reply[0])
        self.record(pair, reply[0] if action == "toggle" else action == "add")
        (self.plain.add if command[0] == "XADD" else self.plain.discard)(pair)
        if self.maybe_lost:
            self.maybe_lost.discard(pair)
        self.events += 1

    def send(self, count):
        """Sends that many writes, with reads among them. Returns the pairs that were written."""
        actions = [action for _ in range(count) for action in self.next_actions()]
        with self.rig.redis.pipeline(transaction=False) as pipeline:
            for _, _, command in actions:
                pipeline.execute_command(*command)
            replies = pipeline.execute(raise_on_error=False)
        written = set()
        for (action, pair, command), reply in zip(actions, replies):
            if isinstance(reply, redis.ResponseError):
                assert "COLD" in str(reply) or "maxmemory" in str(reply), reply
                continue
            self.handle_reply(action, pair, command, reply)
            if action != "read":
                written.add(pair)
        return written

    def unstored(self):
        """The pair of each entry after MySQL's checkpoint."""
        position = self.rig.value("SELECT position FROM likesync_checkpoint").decode()
        entries = [fields for _, fields in self.rig.redis.xrange(STREAM, f"({position}")]
        return [(entry["type"], int(entry["id"]), int(entry["user"])) for entry in entries]

    # The checks, which are valid after `likesync wait`

    def stored(self, kind, condition):
        users = collections.defaultdict(set)
        for target, user in self.rig.sql(f"{ROWS[kind]} {condition}"):
            users[target].add(user)
        return users

    def accept_loss(self):
        """Takes MySQL's state for the maybe_lost pairs. Returns how many lost their last write."""
        targets = ",".join(map(str, {VIRAL} | {target for _, target, _ in self.maybe_lost}))
        stored = {kind: self.stored(kind, f"IN ({targets})") for kind in VERBS}
        lost = [p for p in self.maybe_lost if self.is_active(p) != (p[2] in stored[p[0]][p[1]])]
        for pair in lost:
            self.record(pair, not self.is_active(pair))
        self.maybe_lost = None
        return len(lost)

    def check_cache(self):
        self.plain.clear()
        views = {
            "POSTID:*": (["GET"], lambda id: str(len(self.users["post", id]))),
            "like:entity:2:*": (["SMEMBERS"], lambda id: self.users["comment", id]),
            "follower:3:*": (["ZRANGE", 0, -1], lambda id: self.users["user", id]),
            "followee:*:3": (["ZRANGE", 0, -1], lambda id: self.followed[id]),
            "like:user:*": (["GET"], lambda id: str(self.received(id))),
        }
        for pattern, ((command, *more), expect) in views.items():
            keys = self.rig.redis.keys(pattern)
            for key, found in zip(keys, self.rig.send((command, key, *more) for key in keys)):
                if found:  # It may have expired since.
                    id = int(key.split(":")[pattern.split(":").index("*")])
                    assert (found if command == "GET" else set(map(int, found))) == expect(id), key
        for key in self.rig.redis.keys("POST_USERID:*"):
            assert self.is_active(("post", *map(int, key.split(":")[1].split("-")))), key

    def received(self, author):
        likes = [(t, users) for (kind, t), users in self.users.items() if kind != "user"]
        return sum(len(users) for target, users in likes if author_of(target) == author)

    def check_mysql(self):
        for kind in VERBS:
            stored = self.stored(kind, "> 0")
            for target in {*stored, *(target for _, target in self.users)}:
                wrong = stored[target] ^ self.users[kind, target]
                assert not wrong, f"the rows of {kind} {target} differ for the users {wrong}"
        for kind in ("post", "comment"):
            for target, count in self.rig.sql(f"SELECT id, like_count FROM {kind}"):
                assert count == len(self.users[kind, target]), f"the counter of {kind} {target}"
        assert self.rig.status("dead") == 0
