"""The examples, and the installed library that the one in C is built against."""
import os
import re
import shutil
import sys

import pytest
from harness.library import output
from harness.deployment import ROOT

EXAMPLES = ROOT / "examples"
TOUR = """liked post 65
post 65: likes=3 mine=1
post 66: likes=1 mine=0
user 34 follows user 9
user 7 follows user 9
"""


@pytest.fixture
def tour(rig):
    """Runs an example on a cold cache, and checks what it prints and what it leaves in MySQL."""

    def run(*command):
        rig.store_likes(65, [1, 2])
        rig.store_likes(66, [1])
        rig.insert("follow (user_id, entity_type, entity_id, created_at)", [(7, 3, 9, "2020-1-1")])
        rig.start()
        assert output(*command) == TOUR
        rig.wait()
        rig.assert_likes({(65, 1), (65, 2), (65, 34), (66, 1)})
        assert rig.value("SELECT COUNT(*) FROM follow") == 2

    return run


def needs_shared_library(program):
    return "[liblikesync.so.0]" in output("readelf", "-d", program)


def test_the_library_has_a_call_for_each_function_and_exports_nothing_else(rig, prefix):
    declared = set(re.findall(r"(likesync_\w+)\(", (prefix / "include/likesync.h").read_text()))
    declared.remove("likesync_dial")

    def defined(*args):
        return set(output("nm", "--defined-only", "--format=just-symbols", *args).split())

    assert defined("-D", prefix / "lib/liblikesync.so") == declared
    assert all(name.startswith("likesync_") for name in defined("-g", prefix / "lib/liblikesync.a"))
    functions = re.findall(r"'(likesync_[a-z]\w+)'", str(rig.redis.function_list()[0][:6]))
    assert len(functions) >= 16 and set(functions) <= declared
    needed = re.findall(r"NEEDED.*\[(\w+)", output("readelf", "-d", prefix / "lib/liblikesync.so"))
    assert set(needed) == {"libhiredis", "libc"}


def test_the_whole_project_installs_the_same_library_files(prefix, tmp_path):
    output("cmake", "--install", os.environ["LIKESYNC_BUILD"], "--prefix", tmp_path)
    assert {path.name for path in prefix.rglob("*.*")} <= {
        path.name for path in tmp_path.rglob("*")
    }


@pytest.mark.parametrize("static", [False, True], ids=["shared", "static"])
def test_c_through_pkg_config(tour, prefix, proxy, tmp_path, static):
    search = f"{prefix}/lib/pkgconfig:{os.environ.get('PKG_CONFIG_PATH', '')}"
    query = ["pkg-config", "--cflags", "--libs", "likesync"] + ["--static"] * static
    flags = (
        output(*query, env={**os.environ, "PKG_CONFIG_PATH": search}) + f" -Wl,-rpath,{prefix}/lib"
    )
    if static:
        flags = flags.replace("-llikesync", "-l:liblikesync.a")
    program = tmp_path / "likes"
    output("cc", "-std=c99", EXAMPLES / "c/likes.c", *flags.split(), "-o", program)
    assert needs_shared_library(program) != static
    tour(program, "127.0.0.1", str(proxy.port))


@pytest.mark.parametrize("target", ["likes", "likes-static"])
def test_c_through_cmake(tour, prefix, redis_server, tmp_path, target):
    build = tmp_path / "build"
    output("cmake", "-S", EXAMPLES / "c", "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}")
    output("cmake", "--build", build, "--target", target)
    assert needs_shared_library(build / target) == (target == "likes")
    tour(build / target, redis_server.socket)


def test_python(tour, proxy):
    tour(sys.executable, EXAMPLES / "python/likesync.py", f"redis://127.0.0.1:{proxy.port}")


def test_node(tour, proxy, tmp_path):
    folder = tmp_path / "node"
    shutil.copytree(EXAMPLES / "node", folder, ignore=shutil.ignore_patterns("node_modules"))
    assert '"resolved"' not in (folder / "package-lock.json").read_text()
    options = ["--omit=dev", "--prefer-offline", "--no-audit", "--ignore-scripts"]
    output("npm", "ci", *options, cwd=folder)
    tour("node", folder / "likes.js", f"redis://127.0.0.1:{proxy.port}")
