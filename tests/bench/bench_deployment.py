"""The tests' Deployment, extended with bulk loading and measuring."""
import contextlib
import os
import socket
import subprocess
import tempfile
import threading
import time
from pathlib import Path

from harness.deployment import STREAM, Deployment
from harness.servers import MysqlServer, RedisServer, until
from workloads import POSTS, checksum

AUTHORS = 20_000
COLD_POSTS = 20_000  # after the workloads' own, and never liked


def encode(*words):
    parts = [str(word).encode() for word in words]
    return b"*%d\r\n" % len(parts) + b"".join(b"$%d\r\n%s\r\n" % (len(p), p) for p in parts)


def as_function(verb, event, prefix=""):
    adds, target, user = event
    name, kind = verb if adds else "un" + verb, "post" if verb == "like" else "user"
    return encode("FCALL", "likesync_" + name, 1, prefix + STREAM, kind, target, user)


def timed(action, *args):
    start = time.perf_counter()
    action(*args)
    return time.perf_counter() - start


def percentile(values, share):
    return sorted(values)[min(int(len(values) * share), len(values) - 1)]


class BenchDeployment(Deployment):
    def reset(self, settings=""):
        """Empties both servers, loads the posts, and runs the daemon once to initialize Redis."""
        self.close()
        self.__init__(
            self.program, self.folder, self.redis_server, self.mysql_server, self.partitions
        )
        self.configure(settings + "backlog_limit = 100000000;")
        self.cli("init")
        posts = ((id, id % AUTHORS) for id in range(1, POSTS + COLD_POSTS + 1))
        self.load_file(self.write_file(posts), "post (id, user_id)")
        self.drain()

    @contextlib.contextmanager
    def another(self, program=None):
        """A deployment with servers of its own."""
        with (
            RedisServer() as redis,
            MysqlServer(*self.mysql_server.options) as mysql,
            tempfile.TemporaryDirectory() as folder,
        ):
            other = BenchDeployment(program or self.program, folder, redis, mysql)
            with contextlib.closing(other):
                yield other

    def write_file(self, rows):
        path = self.folder / "rows.tsv"
        with path.open("w") as file:
            file.writelines("\t".join(map(str, row)) + "\n" for row in rows)
        return path

    def load_file(self, path, into):
        table, columns = into.split(" ", 1)
        self.sql(f"LOAD DATA INFILE '{path}' INTO TABLE {table} {columns}")

    def recount(self):
        self.sql(
            "UPDATE post JOIN (SELECT post_id, COUNT(*) AS n FROM post_like GROUP BY post_id) AS c"
            " ON id = post_id SET like_count = n"
        )

    def wait_for_purge(self):
        """Waits for InnoDB's purge, so that the previous run does not slow down the next."""
        length = "SELECT count FROM information_schema.innodb_metrics"
        length += " WHERE name = 'trx_rseg_history_len'"
        until(lambda: self.value(length) < 50, seconds=300)

    @contextlib.contextmanager
    def pipe(self):
        """A connection to Redis that takes encoded commands, and sends no replies."""
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(self.redis_server.socket)
            connection.sendall(encode("CLIENT", "REPLY", "OFF"))
            yield connection
            connection.sendall(encode("CLIENT", "REPLY", "ON"))
            assert connection.recv(5) == b"+OK\r\n"

    def write_backlog(self, verb, events):
        with self.pipe() as pipe:
            for start in range(0, len(events), 1000):
                pipe.sendall(b"".join(as_function(verb, e) for e in events[start : start + 1000]))
        assert self.status("backlog") == len(events)

    def verify(self, workload, pairs):
        crc = f"COALESCE(SUM(CRC32(CONCAT({workload.target}, '-', user_id))), 0)"
        found = self.sql(f"SELECT COUNT(*), {crc} FROM {workload.table} WHERE user_id % 2 = 0")
        assert found == [checksum(pairs)], "the rows are wrong"
        self.verify_counters()

    def verify_counters(self):
        rows = "(SELECT COUNT(*) FROM post_like WHERE post_id = post.id)"
        wrong = self.value(f"SELECT COUNT(*) FROM post WHERE like_count <> {rows}")
        assert wrong == 0, "the counters are wrong"

    def verify_no_overlay(self):
        for name in ("overlay", "pending"):
            left = self.redis.keys(f"{STREAM}:{name}*")
            assert not left, f"the overlay is not empty: {left[:5]}"

    def measure(self, *args):
        """Runs a command, and returns its seconds and its peak resident megabytes."""
        peak, start = 0, time.perf_counter()
        command = [self.program, *map(str, args), "-c", self.config]
        with self.log.open("a") as log, subprocess.Popen(command, stdout=log, stderr=log) as run:
            ended = threading.Event()
            waiter = threading.Thread(target=lambda: (run.wait(), ended.set()))
            waiter.start()
            while not ended.wait(0.02):
                peak = max(peak, resident_peak(run.pid))
            seconds = time.perf_counter() - start
            waiter.join()
        assert run.returncode == 0, self.log.read_text()[-2000:]
        return seconds, peak

    @contextlib.contextmanager
    def running_client(self, mode, *args, port=None):
        """Runs one of client.c's modes during the block. The list then has what it printed."""
        found, pipe = [], subprocess.PIPE
        server = self.mysql_server if mode in ("point", "edit") else self.redis_server
        command = [Path(self.program).with_name("bench-client"), mode, port or server.socket, *args]
        with (self.folder / f"{mode}.out").open("w+") as output:
            with subprocess.Popen(map(str, command), stdin=pipe, stdout=output) as client:
                yield found, client
            assert client.returncode == 0
            output.seek(0)
            found += map(float, output)

    def client(self, *args, port=None):
        with self.running_client(*args, port=port) as (found, client):
            client.wait()
        return found

    @contextlib.contextmanager
    def redis_on_its_own_core(self):
        """Redis's main thread gets one core. The benchmark's other processes share the rest."""
        cores, redis = os.sched_getaffinity(0), self.redis_server.process.pid
        own = {max(cores)}
        pids = [os.getpid(), redis, self.mysql_server.process.pid, *(d.pid for d in self.daemons)]
        set_affinity(pids, cores - own or cores)
        os.sched_setaffinity(redis, own)
        try:
            yield
        finally:
            set_affinity(pids, cores)

    @contextlib.contextmanager
    def slowest_call(self):
        """The list then has the milliseconds of the slowest function call in the block.

        The slow log has wall time, which on a shared core would include other processes' turns."""
        found = []
        self.redis.config_set("slowlog-max-len", 100_000)
        self.redis.config_set("slowlog-log-slower-than", 100)
        with self.redis_on_its_own_core():
            self.redis.slowlog_reset()
            yield found
        entries = self.redis.execute_command("SLOWLOG", "GET", -1, NEVER_DECODE=True)
        found.append(max(e[2] for e in entries if e[3][0] == b"FCALL") / 1000)
        self.redis.slowlog_reset()
        self.redis.config_set("slowlog-log-slower-than", -1)


def set_affinity(pids, cores):
    """For every thread of these processes. New threads and children inherit it."""
    for pid in pids:
        for thread in Path(f"/proc/{pid}/task").glob("*"):
            with contextlib.suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread.name), cores)


def resident_peak(pid):
    with contextlib.suppress(OSError, IndexError):
        return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    return 0
