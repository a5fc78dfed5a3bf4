"""Several daemons: one leads, the others stand by, and a former leader changes nothing."""
import random
import signal

import pytest
from harness.deployment import event, function, traffic


def term(rig):
    return rig.value("SELECT term FROM likesync_checkpoint")


def test_a_second_daemon_stands_by_and_takes_over(bare):
    bare.set_up('lease = "1s";')
    first = bare.start()
    bare.launch()
    bare.logs("standing by")
    pairs = set()
    bare.send(traffic(random.Random(1), 3000, pairs))
    bare.wait()
    bare.assert_likes(pairs)

    first.kill()
    bare.daemons.remove(first)
    first.wait()
    bare.send(traffic(random.Random(2), 3000, pairs))
    bare.wait()
    bare.assert_likes(pairs)


@pytest.mark.parametrize(
    "step", ["before-transaction", "before-commit", "after-commit", "mid-settle"]
)
def test_a_leader_that_wakes_after_a_freeze_changes_nothing(bare, layout, step):
    bare.set_up(layout)
    sleeper = bare.start()
    bare.call("likes", "post", 1, 5)
    point = bare.break_at(step)
    bare.once("like", "post", 5, 1)
    point.wait()
    sleeper.send_signal(signal.SIGSTOP)
    point.release()
    bare.end_lease()

    bare.start()
    bare.send([function("unlike", "post", 5, 1), function("like", "post", 6, 2)])
    bare.wait()
    checkpoint = bare.sql("SELECT * FROM likesync_checkpoint")
    sleeper.send_signal(signal.SIGCONT)
    bare.logs("standing by")
    assert bare.sql("SELECT * FROM likesync_checkpoint") == checkpoint
    bare.assert_likes({(6, 2)})
    assert bare.call("likes", "post", 1, 5) == [[0, 0]]


def test_a_leader_whose_term_has_ended_cannot_fill(rig):
    sleeper = rig.start()
    point = rig.break_at("before-fill")
    rig.once("likes", "post", "", 5)
    point.wait()
    sleeper.send_signal(signal.SIGSTOP)
    point.release()
    rig.end_lease()
    rig.store_likes(5, [1])
    rig.start()
    assert rig.call("likes", "post", "", 5) == [[0, 1]]
    sleeper.send_signal(signal.SIGCONT)
    rig.daemons.reverse()
    rig.stop()
    assert rig.redis.get("POSTID:5") == "1"


def test_a_daemon_that_cannot_reach_mysql_makes_way_for_one_that_can(rig):
    good = rig.config.read_text()
    rig.config.write_text(good.replace("secret", "wrong"))
    rig.launch()
    rig.reach("waiting")
    rig.logs("Access denied")
    rig.config.write_text(good)
    rig.start()
    rig.send([event("like", "post", 1, 1)])
    rig.wait()
    rig.assert_likes({(1, 1)})


def test_drain_beside_a_daemon_waits_for_it(rig):
    rig.start()
    before, pairs = term(rig), set()
    rig.send(traffic(random.Random(3), 5000, pairs))
    rig.drain()
    rig.assert_likes(pairs)
    assert term(rig) == before
