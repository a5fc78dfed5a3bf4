"""Measures likesync beside the baselines, on private servers with durable commits.

The figures for each kind of MySQL are kept in the build folder, so that a run with MYSQLD adds a
column to the table and a panel to the plot.
"""
import argparse
import json
import sys
import tempfile
from pathlib import Path

import calls
import cluster
import drains
import forgets
import floods
import lists
import locks
import redis_cpu
import report
from bench_deployment import BenchDeployment
from harness.servers import MysqlServer, RedisServer, free_port
from recovery import reconcile, replay

PARTS = [drains.zipf, drains.others, drains.tenfold, drains.longest_call, drains.sizes]
PARTS += [drains.users_and_feed]
PARTS += [redis_cpu.cpu, calls.round_trips, calls.latency]
PARTS += [calls.cold, calls.large_set, calls.idle, calls.takeover, replay, reconcile]
PARTS += [floods.flood, floods.locked_table, floods.expiry]
PARTS += [forgets.forget_small, forgets.forget_large]
PARTS += [locks.locked_row]
PARTS += [lists.capped_list, cluster.cluster]
MYSQL_OPTIONS = [
    "--innodb-buffer-pool-size=1G",
    "--innodb-flush-log-at-trx-commit=1",
    "--loose-innodb-log-file-size=1G",
    "--loose-innodb-redo-log-capacity=1G",
    "--skip-log-bin",
    "--secure-file-priv=",
    "--local-infile=1",
]


def run_part(part, rig, repeats):
    found = {}

    def record(name, value):
        found.setdefault(name, []).append(value)
        print(f"{name}: {report.number(value)}", file=sys.stderr)

    part(rig, record, repeats)
    return found


def merge(parts):
    merged = {}
    for part in PARTS:
        for name, values in parts.get(part.__name__, {}).items():
            merged.setdefault(name, []).extend(values)
    return merged


def main():
    parts = {part.__name__: part for part in PARTS}
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("program", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("part", nargs="*", help="any of: " + ", ".join(parts))
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_intermixed_args()
    if set(options.part) - set(parts):
        parser.error("the parts are: " + ", ".join(parts))
    kept, plot = (options.program.with_name(name) for name in ("bench.json", "bench.svg"))
    results = json.loads(kept.read_text()) if kept.exists() else {}

    with (
        MysqlServer(*MYSQL_OPTIONS) as mysql,
        RedisServer("--bind", "127.0.0.1", "--port", str(free_port())) as redis,
        tempfile.TemporaryDirectory() as folder,
    ):
        rig = BenchDeployment(options.program.resolve(), folder, redis, mysql)
        version = rig.value("SELECT VERSION()").split("-")[0]
        server = f"{'MySQL' if mysql.oracle else 'MariaDB'} {version}"
        try:
            for name in options.part or parts:
                results.setdefault(server, {})[name] = run_part(parts[name], rig, options.repeats)
                kept.write_text(json.dumps(results))
        finally:
            rig.close()

    results = {server: merge(found) for server, found in results.items()}
    print(report.table(results))
    report.plot(results, plot)
    print(f"\nThe plot is {plot}")


main()
