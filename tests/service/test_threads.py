"""The daemon's threads under ThreadSanitizer. Any report fails the test that caused it.

ThreadSanitizer cannot be combined with ASan, so these tests build the program a second time, and
only `./dev test --all` runs them.
"""
import os
import random
import shlex
import subprocess
from pathlib import Path

import pytest
from harness import login
from harness.deployment import ROOT, assert_recovers, author_of, function, meanwhile, traffic
from harness.layouts import with_ttl
from harness.library import output
from harness.monitoring import fetch, scrape, shows
from harness.servers import free_port, until

# With small batches, every burst of writes is a backlog, which starts the pipeline thread. A short
# lease is renewed often.
SETTINGS = 'batch_size = 200; flush_interval = "5ms"; lease = "1s";' + login.SETTINGS


@pytest.fixture(scope="module")
def program():
    """A script that runs the instrumented program."""
    build = Path(os.environ["LIKESYNC_BUILD"]) / "tsan"
    output("cmake", "-S", ROOT, "-B", build, "-DLIKESYNC_SANITIZE_THREADS=ON")
    output("cmake", "--build", build, "--target", "likesync", "-j", str(os.cpu_count()))
    assert "__tsan_write8" in output("nm", "-D", build / "likesync")

    # GCC 12's ThreadSanitizer cannot start on a kernel with 32 bits of address randomization, so
    # turn that off. Some containers forbid this, and there the program is started as it is.
    setarch = ["setarch", "-R"]
    is_allowed = subprocess.run([*setarch, "true"], capture_output=True).returncode == 0
    command = [*(setarch if is_allowed else []), str(build / "likesync")]
    script = build / "run"
    script.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
    script.chmod(0o755)
    return script


@pytest.fixture
def rig(bare, program):
    bare.program = str(program)
    # By default, a read from any socket counts as ordered after every earlier write to a socket.
    # Each thread talks to a server all the time, so that would hide most races.
    bare.environment["TSAN_OPTIONS"] = f"io_sync=0 log_path={bare.folder / 'tsan'}"
    bare.environment["WATCHDOG_USEC"] = "300000"  # starts the thread for systemd's watchdog
    yield bare
    try:
        while bare.daemons:
            bare.stop()
    finally:
        reports = "".join(path.read_text() for path in bare.folder.glob("tsan.*"))
        assert not reports, reports


def start_with_metrics(rig, settings):
    """Starts one more daemon, and returns the port of its HTTP pages."""
    port = free_port()
    rig.config = rig.folder / f"{port}.conf"
    rig.configure(f"{settings} metrics = {{ port = {port}; }};")
    rig.launch()
    until(lambda: is_ready(port))
    return port


def is_ready(port):
    try:
        return fetch(port, "/readyz")[0] == 200
    except ConnectionError:
        return False


def fetch_pages(*ports):
    for port in ports:
        for path in ("/metrics", "/healthz", "/readyz"):
            fetch(port, path)


def send_round(rig, rng, pairs):
    """Writes for the sync and pipeline threads, and reads of cold keys for the refill thread."""
    rig.send(traffic(rng, 1500, pairs))
    post, user = rng.randint(1, 100), rng.randint(1, 9)
    rig.send([function("follow", "user", user, 1000 + post)])
    rig.once("ticket_logout", login.issue(rig, user)[0])
    rig.redis.delete(f"POSTID:{post}", f"like:entity:1:{post}", f"like:user:{author_of(post)}")
    rig.once("invalidate", "user", user)
    rig.call("likes", "post", user, post)
    rig.call("followers", "user", "", user, 0, 10)
    rig.call("received", author_of(post))
    login.rows(rig, user)


def test_flushes_fills_and_scrapes_at_the_same_time(rig, layout):
    settings = SETTINGS + with_ttl(layout, "2s")
    login.set_up(rig, settings)
    rig.redis.config_set("notify-keyspace-events", "Ex")
    rng, pairs = random.Random(1), set()
    rig.send(traffic(rng, 3000, pairs))
    port = start_with_metrics(rig, settings)
    with meanwhile(lambda: fetch_pages(port)):
        for _ in range(20):
            send_round(rig, rng, pairs)
        assert_recovers(rig, pairs)
    assert scrape(port)["refills_total"] > 0


def test_outages_a_pause_and_a_takeover(rig):
    login.set_up(rig, SETTINGS)
    rng, pairs = random.Random(2), set()
    first = start_with_metrics(rig, SETTINGS)
    shows(first, leader=1)
    second = start_with_metrics(rig, SETTINGS)

    def drop_redis_connections():
        for kind in ("normal", "pubsub"):
            rig.redis.client_kill_filter(_type=kind, skipme=True)

    def restart_mysql():
        with rig.mysql_server.down():
            rig.send(traffic(rng, 1000, pairs))
            shows(first, mysql_up=0)

    def pause_and_resume():
        rig.cli("pause")
        rig.cli("resume")

    def flush_redis():
        rig.wait()
        rig.redis.flushall()
        rig.logs("Redis has lost data")
        rig.reach("running")

    with meanwhile(lambda: fetch_pages(first, second)):
        for fault in (drop_redis_connections, restart_mysql, pause_and_resume, flush_redis):
            send_round(rig, rng, pairs)
            rig.send(traffic(rng, 3000, pairs))  # so that the fault meets a backlog
            fault()
    if scrape(first)["leader"]:
        rig.daemons.reverse()  # `stop` ends the last in the list, which must be the leader.
    rig.send(traffic(rng, 3000, pairs))
    rig.stop()
    send_round(rig, rng, pairs)
    assert_recovers(rig, pairs)


def test_commands_that_run_the_daemons_threads_themselves(rig):
    login.set_up(rig, SETTINGS)
    rng, pairs = random.Random(3), set()
    for command in (["run", "--drain"], ["warm"]):
        rig.send(traffic(rng, 3000, pairs))
        rig.cli(*command)
    rig.drain()
    rig.assert_likes(pairs)
