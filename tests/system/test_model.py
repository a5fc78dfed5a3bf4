"""Random writes, expiries and faults at each step, compared with a plain set of pairs.

The seed fixes the moves, though not how they interleave with the daemon.
LIKESYNC_SEEDS=50 tries more of them.
"""
import os
import random

import pytest
from rig import STREAM
from world import World

STEPS = ["before-transaction", "before-commit", "after-commit", "mid-settle", "before-fill"]
ROUNDS = 30


def hold_at(rig, world, step):
    trap = rig.trap(step)
    if step == "before-fill":
        rig.redis.delete("POSTID:1", "like:entity:1:1", f"{STREAM}:marker:like:entity:1:1")
        rig.once("likes", "post", "", 1)
    elif world.random.random() < 0.2:
        world.burst()
    else:
        world.write()
    trap.wait()
    return trap


@pytest.mark.parametrize("seed", range(int(os.environ.get("LIKESYNC_SEEDS", 2))))
def test_mysql_and_the_cache_match_a_plain_set_of_pairs(bare, layout, seed):
    rig, rng = bare, random.Random(seed)
    world = World(rig, rng)
    rig.redis.config_set("notify-keyspace-events", ["", "Ex"][seed % 2])
    settings = layout + 'flush_interval = "5ms";'
    rig.set_up(settings)
    rig.start()

    for _ in range(ROUNDS):
        world.stir(rng.randrange(10))
        trap = hold_at(rig, world, rng.choice(STEPS))
        world.stir(rng.randrange(10))
        if rng.random() < 0.7:
            rig.kill()
            trap.release()
            world.stir(rng.randrange(5))
            batch_size = rng.choice([3, 40, 20000])
            keep = rng.choice(["never", "1d", "1d"])
            rig.configure(settings + f'batch_size = {batch_size}; keep_cached = "{keep}";')
            rig.start()
        else:
            trap.release()
        world.stir(rng.randrange(4))
        world.check()
