"""Sends seeded traffic through two daemons while things go wrong, and checks that every write that
Redis acknowledged and kept took effect once. The seed fixes the choices, but not the timing."""
import argparse
import random
import re
import shutil
import sys
import tempfile
from pathlib import Path

from faults import FAULTS
from ledger import Ledger, targets_for
from scene import Scene

ROUND = 2000  # events in one pipeline
BACKLOG_MAX = 100_000
FAULTS_TO_JUDGE_USAGE = 200  # A shorter run is still warming up.


def deal(rng, count):
    """Every kind comes once before any comes again."""
    deck = []
    while len(deck) < count:
        deck += rng.sample(FAULTS, len(FAULTS))
    return deck[:count]


def count_reports(rig, pattern="Redis has lost data|Redis has restarted"):
    return len(re.findall(pattern, rig.log.read_text()))


def inject(scene, fault, rng, play):
    """Returns how many pairs have lost their last write."""
    rig, ledger = scene.rig, scene.ledger
    reports, losses = count_reports(rig), count_reports(rig, "Redis has lost data")
    dropped = fault(scene, rng, play)
    if dropped is None:
        assert count_reports(rig, "Redis has lost data") == losses, "a false report of a loss"
        return 0
    ledger.doubtful = set(dropped)
    play()
    rig.wait()
    lost = ledger.accept_loss()
    assert not lost or count_reports(rig) > reports, f"{lost} writes were lost without a report"
    ledger.check_cache()
    return lost


def judge_usage(samples):
    half = len(samples) // 2
    for name, values, slack in zip(("Resident MB", "Open files"), zip(*samples), (8, 3)):
        early, late = max(values[:half]), max(values[half:])
        print(f"{name} of the daemon that was never killed, by half: {early:.0f}, {late:.0f}")
        assert len(samples) < FAULTS_TO_JUDGE_USAGE or late <= early + slack, "that is not flat"


def run(scene, options):
    rig, rng = scene.rig, random.Random(options.seed)
    ledger = scene.ledger = Ledger(rig, random.Random(options.seed))
    size = min(ROUND, options.events // options.faults // 3 + 1)
    lost, samples = 0, []
    for number, fault in enumerate(deal(rng, options.faults), 1):
        ledger.play(size)
        while ledger.events < options.events * number / options.faults:
            ledger.play(size)
        print(f"{number} at {ledger.events:,} events: {fault.__name__}", file=sys.stderr)
        lost += inject(scene, fault, rng, lambda: ledger.play(size))
        samples.append(scene.survivor.usage())
        if rig.status("backlog") > BACKLOG_MAX:
            rig.wait()

    ledger.play(size)
    rig.wait()
    ledger.check_cache()
    ledger.check_mysql()
    assert ledger.answers > 0
    while rig.daemons:
        rig.stop()
    print(f"{ledger.events:,} events and {options.faults} faults: nothing lost, nothing doubled.")
    print(f"{ledger.answers:,} answers were checked along the way.")
    print(f"Redis itself dropped the last write of {lost:,} pairs, and each loss was reported.")
    judge_usage(samples)


def main():
    parser = argparse.ArgumentParser(prog="./dev chaos", description=__doc__)
    parser.add_argument("program", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--events", type=int, default=5_000_000, help="default: %(default)s")
    parser.add_argument("--faults", type=int, default=500, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    options = parser.parse_args()
    if options.faults < 2:
        parser.error("--faults must be 2 or more")
    print(f"Seed {options.seed}", flush=True)
    sys.setswitchinterval(0.0005)  # The proxy's threads must not wait for the traffic.

    folder = Path(tempfile.mkdtemp(prefix="likesync-chaos-"))
    print(f"The daemons' log is {folder}/daemon.log, which stays if a check fails.", flush=True)
    with Scene() as scene:
        scene.set_up(options.program.resolve(), folder, targets_for(options.events + 500_000))
        run(scene, options)
    shutil.rmtree(folder)


main()
