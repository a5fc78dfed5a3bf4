"""A leader settles what its predecessor has committed, whatever the two batch sizes."""
from harness.deployment import STREAM, author_of, event, function
from harness.servers import until

POSTS = (1, 2, 3)
CRASHES = (4, 16)  # One is in each of the two passes over the nine pieces.


def commit_without_settling(rig, layout):
    """Leaves each post with 40 likes, and post 3 with one more from a plain event."""
    rig.set_up(layout + "batch_size = 1000;")
    rig.start()
    for post in POSTS:
        rig.call("likes", "post", 1, post)
        rig.call("received", author_of(post))
    rig.stop()
    rig.send([event("like", "post", 3, 99)])
    rig.send(function("like", "post", 3, user) for user in range(40))
    rig.send(function("like", "post", post, user) for user in range(40) for post in (1, 2))
    point = rig.break_at("after-commit")
    rig.start()
    point.wait()
    rig.kill()
    point.release()
    rig.configure(layout + "batch_size = 15;")


def assert_settled(rig):
    rig.wait()
    assert rig.call("likes", "post", 1, *POSTS) == [[1, 40], [1, 40], [1, 41]]
    assert [rig.call("received", author_of(post)) for post in POSTS] == [40, 40, 41]
    assert rig.redis.keys(f"{STREAM}:overlay*") == []
    assert rig.cli("reconcile") == ""


def test_no_count_is_wrong_after_a_restart_with_smaller_batches(bare, layout):
    commit_without_settling(bare, layout)
    point, steps = bare.break_at("mid-settle"), 0
    bare.launch()
    point.wait()
    while point.is_reached():
        first, second, third = bare.once("likes", "post", 1, *POSTS)
        assert first == second == [1, 40] and third in ([1, 40], [1, 41])
        steps += 1
        if steps in CRASHES:
            bare.kill()
            point.advance()
            bare.launch()
        else:
            point.advance()
        until(lambda: point.is_reached() or not bare.status("backlog"))
    point.release()
    assert steps > max(CRASHES)
    assert_settled(bare)
