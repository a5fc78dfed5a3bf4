"""An import at full size, of an application that writes its own keys. It takes a minute or two."""
import random

from harness.deployment import meanwhile
from harness.nowcoder import COMMENT, OTHER_KEYS, POST, Forum


def test_a_million_likes_are_imported_and_survive_the_loss_of_redis(bare):
    forum, rng = Forum(bare, posts=5000, users=3000), random.Random(3)
    forum.add_old_likes(POST, 1, range(1, 200_001))
    for id in range(2, 4002):
        forum.add_old_likes(rng.choice([POST, COMMENT]), id, rng.sample(range(1, 3001), 200))
    for _ in range(2000):
        forum.toggle_follow(rng.randint(1, 10), rng.randint(1, 3000))
    bare.cli("init")
    bare.start()
    forum.appends = True
    with meanwhile(lambda: forum.click(rng)):
        assert bare.json("import")["imported"] > 990_000
    bare.wait()
    forum.check_rows()
    assert forum.redis.mget(list(OTHER_KEYS)) == list(OTHER_KEYS.values())

    forum.redis.flushall()
    with meanwhile(lambda: forum.click(rng)):
        bare.cli("warm")
    forum.check_keys()
    assert bare.status("dead") == 0
