"""Private Redis and MySQL servers on Unix sockets, with their files in a temporary folder.

MYSQLD names an Oracle mysqld to use in place of MariaDB, and REDIS_SERVER another redis-server.
"""
import contextlib
import ctypes
import getpass
import os
import random
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pymysql
import redis

os.environ["PATH"] += ":/usr/sbin"
PR_SET_PDEATHSIG = 1


def spawn(command, log, **options):
    """Starts a process that does not outlive this one, and that Ctrl-C leaves to us to stop."""
    prctl = ctypes.CDLL(None).prctl
    with open(log, "a") as output:
        return subprocess.Popen(
            command,
            stdout=output,
            stderr=output,
            start_new_session=True,
            preexec_fn=lambda: prctl(PR_SET_PDEATHSIG, signal.SIGKILL),
            **options,
        )


def until(probe, expected=True, seconds=30):
    deadline = time.monotonic() + seconds
    while (found := probe()) != expected and time.monotonic() < deadline:
        time.sleep(0.005)
    assert found == expected, f"after {seconds} s: {found!r:.300}, not {expected!r:.300}"


@contextlib.contextmanager
def frozen(process):
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


PORTS = range(20000, 30000)  # below those that the kernel gives to other sockets
reserved_ports = []


def free_port():
    """No other call returns it while this process lives, also in tests that run beside it. So it
    is still free much later, and after its server has been restarted."""
    for port in random.SystemRandom().sample(PORTS, 100):
        with contextlib.suppress(OSError):
            name = f"\0likesync-port-{port}"
            reserved_ports.append(socket.create_server(name, family=socket.AF_UNIX))
            socket.create_server(("127.0.0.1", port)).close()
            return port
    raise OSError("no port is free")


class Server:
    def __init__(self, *options):
        self.folder = Path(tempfile.mkdtemp(prefix="likesync-"))
        self.socket = str(self.folder / "socket")
        self.options = list(options)
        self.process = None

    def __enter__(self):
        try:
            self.install()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop(signal.SIGKILL)
        shutil.rmtree(self.folder)

    def install(self):
        pass

    def start(self):
        self.process = spawn(self.command() + self.options, self.folder / "log")
        until(self.is_ready, seconds=120)

    def is_ready(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        try:
            with contextlib.closing(self.connect()) as connection:
                connection.ping()
            return True
        except (redis.RedisError, pymysql.Error):
            return False

    def stop(self, how=signal.SIGTERM):
        if self.process:
            self.process.send_signal(how)
            self.process.wait()

    @contextlib.contextmanager
    def down(self, how=signal.SIGTERM):
        self.stop(how)
        try:
            yield
        finally:
            self.start()

    def frozen(self):
        return frozen(self.process)


class RedisServer(Server):
    def command(self):
        program = os.environ.get("REDIS_SERVER", "redis-server")
        place = ["--port", "0", "--unixsocket", self.socket, "--dir", self.folder]
        return [program, *place, "--save", "", "--enable-debug-command", "yes"]

    def setting(self):
        """How a config names it."""
        return f'socket = "{self.socket}";'

    def connect(self, **options):
        return redis.Redis(
            unix_socket_path=self.socket, decode_responses=True, socket_timeout=60, **options
        )


class MysqlServer(Server):
    oracle = os.environ.get("MYSQLD")

    def base(self):
        return [
            "--no-defaults",
            f"--datadir={self.folder / 'data'}",
            f"--tmpdir={self.folder}",
            f"--user={getpass.getuser()}",
        ]

    def install(self):
        if self.oracle:
            command = [self.oracle, *self.base(), "--initialize-insecure"]
        else:
            command = ["mariadb-install-db", *self.base(), "--skip-test-db", "--force"]
            command += ["--auth-root-authentication-method=normal"]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    def command(self):
        program = [self.oracle or "mariadbd", *self.base(), f"--socket={self.socket}"]
        return program + [
            "--skip-networking",
            "--loose-mysqlx=0",
            "--secure-file-priv=",
            "--local-infile=1",
            "--innodb-buffer-pool-size=256M",
        ]

    def client(self, name):
        """The command for one of the server's own client programs, by Oracle's name for it."""
        mariadb = {"mysql": "mariadb", "mysqldump": "mariadb-dump"}
        program = Path(self.oracle).with_name(name) if self.oracle else mariadb[name]
        return [program, "--no-defaults", f"--socket={self.socket}", "--user=root"]

    def dump_command(self):
        return self.client("mysqldump") + ["--set-gtid-purged=OFF"] * bool(self.oracle)

    def connect(self, database=None):
        return pymysql.connect(
            unix_socket=self.socket, user="root", database=database, autocommit=True
        )


class TcpRedisServer(RedisServer):
    """Also on a port of the loopback address, which replicas and Sentinels need."""

    def __init__(self, *options):
        self.port = free_port()
        tcp = ["--bind", "127.0.0.1", "--port", str(self.port), "--repl-diskless-sync-delay", "0"]
        super().__init__(*tcp, *options)

    def follow(self, primary):
        """Becomes a replica, and returns once it has all that the primary has."""
        with self.connect() as replica, primary.connect() as leading:
            replica.replicaof("127.0.0.1", primary.port)
            mark = time.time_ns()
            leading.set("replicated", mark)
            until(lambda: self.is_ready() and replica.get("replicated"), str(mark))
