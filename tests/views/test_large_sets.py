"""Redis frees an expired key while its clients wait, so large sets are unlinked before that."""
from harness.deployment import STREAM, event
from harness.layouts import SETS, with_ttl
from harness.servers import until

KEY, SCHEDULE = "like:entity:1:5", f"{STREAM}:large"


def assert_unlinked_before_it_expires(rig, key):
    """Lets the scheduled time come at once, so that a busy machine cannot miss the margin."""
    deadline_ms = rig.redis.execute_command("PEXPIRETIME", key)
    assert deadline_ms - 11_000 < rig.redis.zscore(SCHEDULE, key) < deadline_ms - 9_000
    with rig.redis.pipeline() as together:
        together.pexpire(key, 10_000).zadd(SCHEDULE, {key: 1}).execute()
    until(lambda: rig.redis.exists(key, f"{STREAM}:marker:{key}"), 0)
    assert rig.redis.zscore(SCHEDULE, key) is None
    until(lambda: rig.redis.info()["lazyfreed_objects"], 1)


def test_a_loaded_set_is_unlinked_and_loaded_again_on_demand(bare):
    bare.set_up(SETS + 'keep_cached = "never";')
    bare.store_likes(5, range(2500))
    bare.store_likes(6, range(10))
    bare.start()
    bare.call("likes", "post", "", 5, 6)
    assert bare.redis.zscore(SCHEDULE, "like:entity:1:6") is None
    assert_unlinked_before_it_expires(bare, KEY)
    assert bare.call("likes", "post", 1, 5) == [[1, 2500]]


def test_a_set_that_grew_large_is_unlinked(bare):
    bare.set_up(SETS)
    bare.store_likes(5, range(1990))
    bare.start()
    bare.call("likes", "post", "", 5)
    bare.send(event("like", "post", 5, user) for user in range(5000, 5020))
    bare.wait()
    assert_unlinked_before_it_expires(bare, KEY)


def test_the_copy_of_an_abandoned_load_is_unlinked(bare):
    bare.set_up(SETS + 'keep_cached = "never";')
    bare.store_likes(5, range(3500))
    point = bare.break_at("before-fill")
    bare.once("likes", "post", "", 5)
    bare.start()
    for _ in range(2):
        point.wait()
        point.advance()
    point.wait()
    bare.kill()
    point.release()
    bare.redis.delete(f"{STREAM}:queue:now")
    bare.start()
    assert_unlinked_before_it_expires(bare, f"{STREAM}:staged:{KEY}")


def test_a_set_whose_lifetime_was_renewed_or_removed_stays(bare):
    bare.set_up(with_ttl(SETS, "1h"))
    for post in (5, 6):
        bare.store_likes(post, range(2000))
    bare.start()
    bare.call("likes", "post", "", 5, 6)
    bare.redis.persist("like:entity:1:6")
    bare.redis.zadd(SCHEDULE, {KEY: 1, "like:entity:1:6": 1})
    until(lambda: bare.redis.zcount(SCHEDULE, 0, 1), 0)
    assert bare.redis.exists(KEY, "like:entity:1:6") == 2
    assert bare.redis.zscore(SCHEDULE, KEY) > 1


def test_a_set_that_the_application_has_written_since_stays(bare):
    bare.set_up(SETS + 'keep_cached = "never";')
    bare.store_likes(5, range(2000))
    bare.start()
    bare.call("likes", "post", "", 5)
    with bare.redis.pipeline() as together:
        together.sadd(KEY, 9000).expire(KEY, 3600).zadd(SCHEDULE, {KEY: 1}).execute()
    until(lambda: bare.redis.zscore(SCHEDULE, KEY), None)
    assert bare.redis.exists(KEY)
