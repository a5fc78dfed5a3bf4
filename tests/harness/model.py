"""A model of likes and follows as plain dictionaries, and random traffic that updates it."""
import contextlib

import redis
from harness.deployment import STREAM, author_of, event, function
from harness.servers import until
from harness.shapes import EPOCH_MS, Shape

RELATIONS = {"like": "post", "follow": "user"}
STEPS = ["before-transaction", "before-commit", "after-commit", "after-authors", "mid-settle"]
STEPS += ["before-fill"]


class Model:
    """`since` has, for each verb, the active pairs and their times. Ids are strings."""

    def __init__(self, rig, random, shape=Shape()):
        self.rig, self.random, self.shape = rig, random, shape
        self.targets = {"like": [shape.post(n) for n in (1, 2, 3)], "follow": ["1", "2", "3"]}
        self.users = {"like": [shape.user(n) for n in (1, 2, 3, 4)], "follow": ["1", "2", "3", "4"]}
        self.authors = [shape.user(author_of(n)) for n in (1, 2, 3)]
        self.since = {verb: {} for verb in RELATIONS}
        self.via_function = set()  # the (verb, pair) whose last write went through a function

    def record(self, verb, pair, adds, at):
        if adds:
            self.since[verb].setdefault(pair, self.shape.stored(at) if verb == "like" else at)
        else:
            self.since[verb].pop(pair, None)

    def last_entry_ms(self):
        return int(self.rig.redis.xrevrange(STREAM, count=1)[0][0].split("-")[0])

    def pick(self, verb=None):
        verb = verb or self.random.choice(["like", "like", "follow"])
        return verb, (self.random.choice(self.targets[verb]), self.random.choice(self.users[verb]))

    # The random actions

    def write(self):
        (verb, pair), adds = self.pick(), self.random.random() < 0.6
        way = self.random.choice([event, function, function])
        self.rig.send([way(verb if adds else "un" + verb, RELATIONS[verb], *pair)])
        self.record(verb, pair, adds, self.last_entry_ms())
        (self.via_function.add if way is function else self.via_function.discard)((verb, pair))

    def toggle(self):
        _, pair = self.pick("like")
        with cold_is_fine():
            state = self.rig.once("toggle", "post", *pair)[0]
            if ("like", pair) in self.via_function:
                assert state != (pair in self.since["like"])
            self.record("like", pair, state, self.last_entry_ms())
            self.via_function.add(("like", pair))

    def burst(self):
        """More pairs than one call settles."""
        posts = self.targets["like"]
        pairs = [(self.random.choice(posts), self.shape.user(n)) for n in range(100, 550)]
        adds = self.random.random() < 0.6
        at = self.random.randrange(10**9, 10**12)
        self.rig.send(event("like" if adds else "unlike", "post", *p, "at", at) for p in pairs)
        for pair in pairs:
            self.record("like", pair, adds, at)

    def expire(self):
        flags = f"POST_USERID:*-{self.pick('like')[1][1]}"
        patterns = ["POSTID:*", flags, "like:*", "followe*", f"{STREAM}:marker:*"]
        keys = sorted(self.rig.redis.keys(self.random.choice(patterns)))
        keys = [key for key in keys if self.random.random() < 0.7]
        if keys:
            self.random.choice([self.rig.expire, self.rig.redis.delete])(*keys)

    def read(self):
        verb, (_, user) = self.pick()
        rows = self.rig.once(verb + "s", RELATIONS[verb], user, *self.targets[verb])
        for target, (state, count) in zip(self.targets[verb], rows):
            assert count is None or count >= 0
            if (verb, (target, user)) in self.via_function:
                assert state in (None, (target, user) in self.since[verb])
        with cold_is_fine():
            self.rig.once("followees", "user", "", self.pick("follow")[1][1], 0, 10)
        with cold_is_fine():
            self.rig.once("received", self.random.choice(self.authors))

    def act(self, count):
        for _ in range(count):
            self.random.choice(5 * [self.write] + [self.toggle] + 2 * [self.expire, self.read])()

    def request_cold_key(self):
        """Asks for a key that is not cached, unless a fill or a settle has just overtaken this."""
        post = self.targets["like"][0]
        key = f"like:entity:1:{post}"
        self.rig.redis.delete(f"POSTID:{post}", key, f"{STREAM}:marker:{key}")
        self.rig.once("likes", "post", "", post)

    def run_to_breakpoint(self, step):
        point = self.rig.break_at(step)
        if step == "before-fill":
            until(lambda: self.request_cold_key() or point.is_reached())
        elif self.random.random() < 0.2:
            self.burst()
        else:
            self.write()
        point.wait()
        return point

    def run_rounds(self, rounds, settings):
        """Each round stops the daemon at a step, usually kills it there, and checks everything."""
        rig, rng = self.rig, self.random
        rig.configure(settings + 'flush_interval = "5ms";')
        rig.start()
        for _ in range(rounds):
            self.act(rng.randrange(10))
            point = self.run_to_breakpoint(rng.choice(STEPS))
            self.act(rng.randrange(10))
            if rng.random() < 0.7:
                rig.kill()
                point.release()
                self.act(rng.randrange(5))
                size, keep = rng.choice([3, 40, 20000]), rng.choice(["never", "1d", "1d"])
                rig.configure(
                    f'{settings} flush_interval = "5ms"; batch_size = {size};'
                    f' keep_cached = "{keep}";'
                )
                rig.start()
            else:
                point.release()
            self.act(rng.randrange(4))
            self.check()

    # The checks, which are valid after `likesync wait`

    def read_pairs(self, query):
        return {(str(target), str(user)): int(at) for target, user, at in self.rig.sql(query)}

    def check_mysql(self):
        assert self.read_pairs(self.shape.likes) == self.since["like"]
        follows = f"SELECT entity_id, user_id, {EPOCH_MS} FROM follow"
        assert self.read_pairs(follows) == self.since["follow"]
        if self.shape.counters:
            counters = {str(post): count or 0 for post, count in self.rig.sql(self.shape.counters)}
            for post in self.targets["like"]:
                assert counters[post] == len(self.users_of("like", post))

    def users_of(self, verb, target):
        return {user: at for (other, user), at in self.since[verb].items() if other == target}

    def followed_by(self, user):
        return {id: at for (id, other), at in self.since["follow"].items() if other == user}

    def check_keys(self):
        """A key may be missing. check_answers then has it loaded."""
        cache = self.rig.redis
        for post, author in zip(self.targets["like"], self.authors):
            likers = self.users_of("like", post)
            for key in (f"POSTID:{post}", f"like:user:{author}"):
                assert cache.get(key) in (None, str(len(likers))), key
            assert cache.smembers(f"like:entity:1:{post}") in (set(), set(likers))
            assert {key.split("-")[1] for key in cache.keys(f"POST_USERID:{post}-*")} <= set(likers)
        for target in self.targets["follow"]:
            followers = dict(cache.zrange(f"follower:3:{target}", 0, -1, withscores=True))
            assert followers in ({}, self.users_of("follow", target))
        for user in self.users["follow"]:
            followees = dict(cache.zrange(f"followee:{user}:3", 0, -1, withscores=True))
            assert followees in ({}, self.followed_by(user))
        assert cache.keys(f"{STREAM}:overlay*") == []

    def check_answers(self):
        for verb, kind in RELATIONS.items():
            for user in self.users[verb]:
                expected = [
                    [int((target, user) in self.since[verb]), len(self.users_of(verb, target))]
                    for target in self.targets[verb]
                ]
                assert self.rig.call(verb + "s", kind, user, *self.targets[verb]) == expected
        for post, author in zip(self.targets["like"], self.authors):
            assert self.rig.call("received", author) == len(self.users_of("like", post))
        for user in self.users["follow"]:
            page = self.rig.call("followees", "user", "", user, 0, 10)[1]
            assert {id: at for id, at, _ in page} == self.followed_by(user)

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
