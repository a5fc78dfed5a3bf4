"""TLS to both servers, with certificates for `localhost` from an authority of the test's own."""
import os
import socket
import subprocess
from pathlib import Path

import pytest
from proxy import Proxy
from rig import event
from servers import MysqlServer, RedisServer, free_port

BUILD_SETTINGS = (Path(os.environ["LIKESYNC_BUILD"]) / "CMakeCache.txt").read_text()
HAS_REDIS_TLS = "REDIS_TLS_FOUND:INTERNAL=1" in BUILD_SETTINGS
REDIS_PORT, MYSQL_PORT = free_port(), free_port()
SERVERS = [
    "mysql",
    pytest.param("redis", marks=pytest.mark.skipif(not HAS_REDIS_TLS, reason="no hiredis_ssl")),
]


@pytest.fixture(scope="module")
def pki(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pki")
    signed = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE"
    signed += " -addext subjectAltName=DNS:localhost"
    for name, more in {"ca": "", "other": "", "localhost": signed, "client": signed}.items():
        command = f"openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN={name} {more}"
        command += f" -keyout {name}.key -out {name}.pem"
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture(scope="module")
def mysql_server(pki):
    tcp = ["--skip-networking=0", "--bind-address=127.0.0.1", f"--port={MYSQL_PORT}"]
    tls = [f"--ssl-cert={pki}/localhost.pem", f"--ssl-key={pki}/localhost.key"]
    with MysqlServer(*tcp, *tls, f"--ssl-ca={pki}/ca.pem") as server:
        yield server


@pytest.fixture
def redis_server(pki):
    tls = f"--bind 127.0.0.1 --tls-port {REDIS_PORT} --tls-ca-cert-file {pki}/ca.pem"
    tls += f" --tls-cert-file {pki}/localhost.pem --tls-key-file {pki}/localhost.key"
    with RedisServer(*tls.split() * HAS_REDIS_TLS) as server:
        yield server


def use_tls(rig, pki, server, host="localhost", port=None, ca="ca", client="client"):
    port = port or {"redis": REDIS_PORT, "mysql": MYSQL_PORT}[server]
    settings = f'host = "{host}"; port = {port}; tls = true; tls_ca = "{pki}/{ca}.pem";'
    if client:
        settings += f' tls_cert = "{pki}/{client}.pem"; tls_key = "{pki}/{client}.key";'
    rig.configure()
    usual = f'socket = "{getattr(rig, server + "_server").socket}";'
    rig.config.write_text(rig.config.read_text().replace(usual, settings))


@pytest.mark.parametrize("server", SERVERS)
def test_the_daemon_works_with_a_server_that_demands_a_certificate(rig, pki, server):
    if server == "mysql":
        rig.sql("ALTER USER app@localhost REQUIRE X509")
    use_tls(rig, pki, server, client=None)
    rig.run("run", "--drain", code=3)
    use_tls(rig, pki, server)
    rig.start()
    rig.send(event("like", "post", 1, user) for user in range(3000))
    rig.wait()
    rig.assert_likes({(1, user) for user in range(3000)})
    rig.redis.delete("POSTID:1")
    assert rig.json("likes", "post", 1, 1) == [[1, 3000]]


@pytest.mark.parametrize("server", SERVERS)
@pytest.mark.parametrize("flaw", [{"ca": "other"}, {"host": "127.0.0.1"}], ids=["issuer", "name"])
def test_a_wrong_certificate_is_refused(rig, pki, server, flaw):
    use_tls(rig, pki, server, **flaw)
    assert "certificate" in rig.complaint("run", "--drain", code=3).lower()


@pytest.mark.parametrize("server", SERVERS)
def test_there_is_no_falling_back_to_plain_text(rig, pki, server):
    no_tls = "--tls-version=" if MysqlServer.oracle else "--skip-ssl"
    with (
        MysqlServer(no_tls) if server == "mysql" else RedisServer() as plain,
        Proxy(socket.create_server(("127.0.0.1", 0)), plain.socket) as proxy,
    ):
        use_tls(rig, pki, server, port=proxy.listener.getsockname()[1])
        complaint = rig.complaint("run", "--drain", code=3)
    assert "SSL is required" in complaint or "no TLS handshake" in complaint


@pytest.mark.skipif(HAS_REDIS_TLS, reason="this build has hiredis_ssl")
def test_a_build_without_tls_for_redis_says_so(rig, pki):
    use_tls(rig, pki, "redis")
    for command in (["run"], ["status"], ["like", "post", 1, 1]):
        assert "this build has no TLS for Redis" in rig.complaint(*command, code=2)
