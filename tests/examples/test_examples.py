"""The Python example, and the C example built against an installed liblikesync."""
import os
import sys

import pytest
from harness.deployment import ROOT
from harness.library import output

EXAMPLES = ROOT / "examples"


def needs_shared_library(program):
    return "[liblikesync.so.0]" in output("readelf", "-d", program)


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
