"""Up and down votes in one table, with one row for each user and post."""
import random

import pytest
from harness.deployment import event

SCORES = {"up": 1, "down": -1}


@pytest.fixture(params=["", 'status = { column = "live"; };'], ids=["deleted", "marked"])
def status(request):
    """Whether an undo deletes the row, or marks it."""
    return request.param


def set_up(rig, batch_size, status):
    rig.set_up()
    rig.sql("ALTER TABLE post ADD ups INT NOT NULL DEFAULT 0, ADD downs INT NOT NULL DEFAULT 0")
    rig.sql(
        "CREATE TABLE vote (post BIGINT UNSIGNED, user BIGINT UNSIGNED, score INT NOT NULL,"
        " live INT NOT NULL DEFAULT 1, PRIMARY KEY (post, user), KEY (user))"
    )
    relations = [
        f'{{ verb = "{verb}"; type = "post"; targets = {{ table = "post"; counter = "{verb}s"; }};'
        f' pairs = {{ table = "vote"; target = "post"; user = "user";'
        f" where = {{ score = {score}; }}; {status} }};"
        f' count = {{ key = "{verb}s:{{id}}"; }}; flag = {{ key = "{verb}:{{id}}:{{user}}"; }}; }}'
        for verb, score in SCORES.items()
    ]
    rig.configure(f"batch_size = {batch_size}; relations = ({', '.join(relations)});")
    rig.cli("init")


def vote(rig, count, votes, polite=False):
    """Sends random events and applies each to `votes`. A polite user undoes the other side."""
    rng, commands = random.Random(count), []
    for _ in range(count):
        verb, pair = rng.choice(list(SCORES)), (rng.randint(1, 3), rng.randint(1, 6))
        other = votes.get(pair, verb)
        if rng.random() < 0.4:
            commands.append(event("un" + verb, "post", *pair))
            if other == verb:
                votes.pop(pair, None)
            continue
        if other != verb and polite:
            commands.append(event("un" + other, "post", *pair))
        commands.append(event(verb, "post", *pair))
        if other == verb or polite:
            votes[pair] = verb
    rig.send(commands)


def assert_votes(rig, votes):
    rows = rig.sql("SELECT post, user, score FROM vote WHERE live")
    assert sorted(rows) == sorted((*pair, SCORES[verb]) for pair, verb in votes.items())
    for post, *counters in rig.sql("SELECT id, ups, downs FROM post WHERE id <= 3"):
        verbs = [verb for pair, verb in votes.items() if pair[0] == post]
        assert counters == [verbs.count(verb) for verb in SCORES]


@pytest.mark.parametrize("batch_size", [1, 7, 1000])
def test_batches_make_no_difference_to_votes(bare, batch_size, status):
    set_up(bare, batch_size, status)
    votes = {}
    for count in (100, 101):
        vote(bare, count, votes)
        bare.drain()
        assert_votes(bare, votes)
    assert all("send un" in letter["reason"] for letter in bare.json("dead", "list"))


@pytest.mark.parametrize("batch_size", [7, 1000])
def test_recoveries_end_with_each_users_last_vote(bare, batch_size, status):
    set_up(bare, batch_size, status)
    votes = {}
    vote(bare, 100, votes, polite=True)
    bare.drain()
    dump = bare.dump()
    vote(bare, 101, votes, polite=True)
    bare.drain()

    bare.cli("pause")
    bare.load(dump)
    bare.cli("resume")
    assert_votes(bare, votes)

    bare.cli("pause")
    bare.cli("resume")
    assert_votes(bare, votes)

    bare.sql("DELETE FROM vote")
    bare.cli("replay", dump)
    assert_votes(bare, votes)
    assert bare.status("dead") == 0
