"""A forum that keeps its likes and follows in Redis alone, with the Nowcoder forum's commands."""
import re
import time

from harness.deployment import ROOT, STREAM

POST, COMMENT, USER = 1, 2, 3
OTHER_KEYS = {"user:7": '{"@class":"User"}', "ticket:ab": "{}", "kaptcha:x": '"k"', "dau:1": "\x01"}


class Forum:
    def __init__(self, rig, posts=50, users=100):
        self.rig, self.posts, self.users = rig, posts, users
        self.redis = rig.redis = rig.redis_server.connect(db=11)
        self.appends = False  # whether the forum also appends events for likesync
        self.likes, self.follows = {}, {}  # the members of each set, and each follow's time
        rig.sql(
            "CREATE TABLE discuss_post (id INT PRIMARY KEY, user_id VARCHAR(45), KEY (user_id))"
        )
        rig.sql("CREATE TABLE comment (id INT PRIMARY KEY, user_id INT, KEY (user_id))")
        for kind, table in ((POST, "discuss_post"), (COMMENT, "comment")):
            rig.insert(table, [(id, self.author(kind, id)) for id in range(1, posts + 1)])
        self.redis.mset(OTHER_KEYS)
        shipped = (ROOT / "etc/nowcoder.conf").read_text()
        assert "db = 11;" in shipped
        rig.configure(re.sub(r"^(redis|mysql) = .*", "", shipped, flags=re.M), redis="db = 11;")

    def author(self, kind, id):
        return (id + kind) % self.users + 1

    def add_old_likes(self, kind, id, users):
        self.likes.setdefault((kind, id), set()).update(users)
        self.redis.sadd(f"like:entity:{kind}:{id}", *users)
        self.redis.incrby(f"like:user:{self.author(kind, id)}", len(users))

    def toggle_like(self, kind, id, user):
        key, received = f"like:entity:{kind}:{id}", f"like:user:{self.author(kind, id)}"
        liked = self.redis.sismember(key, user)
        with self.redis.pipeline() as multi:
            (multi.srem if liked else multi.sadd)(key, user)
            multi.execute_command("DECR" if liked else "INCR", received)
            self.append(multi, "unlike" if liked else "like", kind, id, user)
            multi.execute()
        users = self.likes.setdefault((kind, id), set())
        (users.discard if liked else users.add)(user)

    def toggle_follow(self, id, user):
        now = time.time_ns() // 10**6
        follows = (id, user) in self.follows
        with self.redis.pipeline() as multi:
            for key, member in ((f"followee:{user}:{USER}", id), (f"follower:{USER}:{id}", user)):
                multi.zrem(key, member) if follows else multi.zadd(key, {member: now})
            self.append(multi, "unfollow" if follows else "follow", USER, id, user, at=now)
            multi.execute()
        self.follows.pop((id, user)) if follows else self.follows.update({(id, user): now})

    def append(self, multi, op, kind, id, user, **more):
        if self.appends:
            multi.xadd(STREAM, {"op": op, "type": kind, "id": id, "user": user, **more})

    def click(self, random):
        user = random.randint(1, self.users)
        if random.random() < 0.2:
            self.toggle_follow(random.randint(1, 10), user)
        else:
            post = random.choice([1, random.randint(1, self.posts)])
            self.toggle_like(random.choice([POST, POST, COMMENT]), post, user)

    def expected_keys(self):
        keys = {}
        for (kind, id), users in self.likes.items():
            keys[f"like:entity:{kind}:{id}"] = set(map(str, users))
            received = f"like:user:{self.author(kind, id)}"
            keys[received] = keys.get(received, 0) + len(users)
        for (id, user), at in self.follows.items():
            keys.setdefault(f"followee:{user}:{USER}", {})[str(id)] = at
            keys.setdefault(f"follower:{USER}:{id}", {})[str(user)] = at
        return {key: value for key, value in keys.items() if value}

    def read_key(self, key):
        assert self.redis.ttl(key) == -1, key
        if key.startswith("like:entity"):
            return self.redis.smembers(key)
        if key.startswith("like:user"):
            return int(self.redis.get(key))
        return dict(self.redis.zrange(key, 0, -1, withscores=True))

    def check_keys(self):
        expected = self.expected_keys()
        for key in {*self.redis.keys("like:*"), *self.redis.keys("followe*"), *expected}:
            agrees = self.read_key(key) == expected.get(key, 0)
            assert agrees, key

    def check_rows(self):
        for kind, name in ((POST, "post"), (COMMENT, "comment")):
            rows = set(self.rig.sql(f"SELECT {name}_id, user_id FROM {name}_like"))
            likes = {(id, u) for (k, id), users in self.likes.items() if k == kind for u in users}
            assert rows ^ likes == set()
        assert set(self.rig.sql("SELECT entity_id, user_id FROM follow")) == set(self.follows)
