"""A small world of likes and follows as plain dictionaries, and random traffic that keeps it so."""
import contextlib

import redis
from rig import STREAM, author_of, event, function

TARGETS, USERS = range(1, 4), range(1, 5)
EPOCH_MS = "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', created_at) DIV 1000"
RELATIONS = {"like": "post", "follow": "user"}


class World:
    """`since` has, for each verb, the pairs that hold and their times."""

    def __init__(self, rig, random):
        self.rig, self.random = rig, random
        self.since = {verb: {} for verb in RELATIONS}
        self.promised = set()  # the (verb, pair) whose last write went through a function

    def note(self, verb, pair, adds, at):
        if adds:
            self.since[verb].setdefault(pair, at)
        else:
            self.since[verb].pop(pair, None)

    def last_entry_ms(self):
        return int(self.rig.redis.xrevrange(STREAM, count=1)[0][0].split("-")[0])

    def pick(self):
        choose = self.random.choice
        return choose(["like", "like", "follow"]), (choose(TARGETS), choose(USERS))

    # The moves

    def write(self):
        (verb, pair), adds = self.pick(), self.random.random() < 0.6
        way = self.random.choice([event, function, function])
        self.rig.send([way(verb if adds else "un" + verb, RELATIONS[verb], *pair)])
        self.note(verb, pair, adds, self.last_entry_ms())
        (self.promised.add if way is function else self.promised.discard)((verb, pair))

    def toggle(self):
        _, pair = self.pick()
        with cold_is_fine():
            state = self.rig.once("toggle", "post", *pair)[0]
            if ("like", pair) in self.promised:
                assert state != (pair in self.since["like"])
            self.note("like", pair, state, self.last_entry_ms())
            self.promised.add(("like", pair))

    def burst(self):
        """More pairs than one call settles."""
        pairs = [(self.random.choice(TARGETS), user) for user in range(100, 550)]
        adds = self.random.random() < 0.6
        at = self.random.randrange(10**12)
        self.rig.send(event("like" if adds else "unlike", "post", *p, "at", at) for p in pairs)
        for pair in pairs:
            self.note("like", pair, adds, at)

    def expire(self):
        patterns = ["POSTID:*", "POST_USERID:*-?", "like:*", "followe*", f"{STREAM}:marker:*[:-]?"]
        keys = sorted(self.rig.redis.keys(self.random.choice(patterns)))
        keys = [key for key in keys if self.random.random() < 0.7]
        if keys:
            self.random.choice([self.rig.expire, self.rig.redis.delete])(*keys)

    def read(self):
        verb, (_, user) = self.pick()
        rows = self.rig.once(verb + "s", RELATIONS[verb], user, *TARGETS)
        for target, (state, count) in zip(TARGETS, rows):
            assert count is None or count >= 0
            if (verb, (target, user)) in self.promised:
                assert state in (None, (target, user) in self.since[verb])
        with cold_is_fine():
            self.rig.once("followees", "user", "", user, 0, 10)
        with cold_is_fine():
            self.rig.once("received", author_of(self.random.choice(TARGETS)))

    def stir(self, moves):
        for _ in range(moves):
            self.random.choice(5 * [self.write] + [self.toggle] + 2 * [self.expire, self.read])()

    # The checks, for after `wait`

    def check_mysql(self):
        self.rig.assert_likes(set(self.since["like"]))
        for verb, table in (("like", "post_id"), ("follow", "entity_id")):
            name = "post_like" if verb == "like" else "follow"
            rows = self.rig.sql(f"SELECT {table}, user_id, {EPOCH_MS} FROM {name}")
            assert {(target, user): at for target, user, at in rows} == self.since[verb]

    def users_of(self, verb, target):
        return {str(user): at for (other, user), at in self.since[verb].items() if other == target}

    def followed_by(self, user):
        return {str(id): at for (id, other), at in self.since["follow"].items() if other == user}

    def check_keys(self):
        cache = self.rig.redis
        for target in TARGETS:
            likers = self.users_of("like", target)
            for key in (f"POSTID:{target}", f"like:user:{author_of(target)}"):
                assert cache.get(key) in (None, str(len(likers))), key
            assert cache.smembers(f"like:entity:1:{target}") in (set(), set(likers))
            flags = {key.split("-")[1] for key in cache.keys(f"POST_USERID:{target}-*")}
            assert flags <= set(likers)
            followers = dict(cache.zrange(f"follower:3:{target}", 0, -1, withscores=True))
            assert followers in ({}, self.users_of("follow", target))
        for user in USERS:
            followees = dict(cache.zrange(f"followee:{user}:3", 0, -1, withscores=True))
            assert followees in ({}, self.followed_by(user))
        assert cache.keys(f"{STREAM}:overlay*") == []

    def check_answers(self):
        for verb, kind in RELATIONS.items():
            for user in USERS:
                expected = [
                    [int((target, user) in self.since[verb]), len(self.users_of(verb, target))]
                    for target in TARGETS
                ]
                assert self.rig.call(verb + "s", kind, user, *TARGETS) == expected

    def check(self):
        self.rig.wait()
        self.check_mysql()
        self.check_keys()
        self.check_answers()


@contextlib.contextmanager
def cold_is_fine():
    try:
        yield
    except redis.ResponseError as error:
        assert str(error).startswith("COLD")
