"""Random writes, expiries and faults at each step, compared with a plain set of pairs.

The seed fixes the moves, though not how they interleave with the daemon.
LIKESYNC_SEEDS=50 tries more of them.
"""
import os
import random

import pytest
from harness.model import Model


@pytest.mark.parametrize("seed", range(int(os.environ.get("LIKESYNC_SEEDS", 2))))
def test_mysql_and_the_cache_match_a_plain_set_of_pairs(bare, layout, seed):
    bare.redis.config_set("notify-keyspace-events", ["", "Ex"][seed % 2])
    bare.set_up(layout)
    Model(bare, random.Random(seed)).run_rounds(30, layout)
