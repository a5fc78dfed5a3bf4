"""An import brings back nothing that an earlier event has removed."""
import pytest
from harness.deployment import STREAM, event, forget
from harness.layouts import LAYOUTS, app_managed

PAIRS = {(post, user) for post in (1, 2) for user in (7, 8)}


@pytest.fixture(params=["flags", "sets", "the application's flags", "the application's sets"])
def old(bare, request):
    """A running daemon, with keys that await an import."""
    settings = LAYOUTS[request.param.split()[-1]]

    bare.set_up(app_managed(settings) if "application" in request.param else settings, targets=3)
    for post, user in PAIRS:
        if request.param.endswith("flags"):
            bare.send([("SET", f"POST_USERID:{post}-{user}", 1), ("INCR", f"POSTID:{post}")])
        else:
            bare.redis.sadd(f"like:entity:1:{post}", user)
        bare.redis.incr(f"like:user:{1000 + post}")
    for user in (7, 8):
        bare.send(
            [("ZADD", "follower:3:9", 10**12, user), ("ZADD", f"followee:{user}:3", 10**12, 9)]
        )
    bare.start()
    return bare


def test_a_forgotten_user_is_not_imported(old):
    old.send([forget("user", 7)])
    old.wait()
    assert old.json("import", "--dry-run")["imported"] == 3
    assert old.json("import")["imported"] == 3
    old.assert_likes({(1, 8), (2, 8)})
    assert old.sql("SELECT user_id FROM follow") == [(8,)]
    assert old.redis.exists("POST_USERID:1-7", "followee:7:3", f"{STREAM}:forgotten") == 0
    assert old.cli("reconcile") == ""


def test_a_forgotten_post_is_not_imported_and_not_reported(old):
    old.sql("DELETE FROM post WHERE id = 1")
    old.send([forget("post", 1), forget("post", 2)])
    assert "Skipped" not in old.cli("import")
    old.assert_likes(set())
    assert old.redis.keys("POST_USERID:*") + old.redis.keys("like:entity:*") == []
    assert old.cli("reconcile") == ""


@pytest.mark.parametrize("old", ["flags", "sets"], indirect=True)
def test_other_events_before_the_import_keep_their_order(old):
    old.send([event("unlike", "post", 1, 8), forget("user", 7), event("like", "post", 2, 7)])
    old.send([event("unfollow", "user", 9, 8)])
    old.cli("import")
    old.assert_likes({(2, 7), (2, 8)})
    assert old.sql("SELECT user_id FROM follow") == []
    assert old.cli("reconcile") == ""


@pytest.mark.parametrize("old", ["flags"], indirect=True)
def test_a_forget_that_is_not_stored_yet_counts_too(old):
    point = old.break_at("before-transaction")
    old.send([forget("user", 7)])
    point.wait()
    pairs = ("store", "like:post:flag", 1, 7, "", 1, 8, "")
    assert old.redis.execute_command("FCALL", "likesync__import_pairs", 1, STREAM, *pairs) == 1
    point.release()
    old.cli("import")
    old.assert_likes({(1, 8), (2, 8)})
