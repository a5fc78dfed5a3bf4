"""The Node example. It needs node and npm, so only `./dev test --all` runs it."""
import shutil

from harness.deployment import ROOT
from harness.library import output

EXAMPLES = ROOT / "examples"


def test_node(tour, proxy, tmp_path):
    folder = tmp_path / "node"
    shutil.copytree(EXAMPLES / "node", folder, ignore=shutil.ignore_patterns("node_modules"))
    assert '"resolved"' not in (folder / "package-lock.json").read_text()
    options = ["--omit=dev", "--prefer-offline", "--no-audit", "--ignore-scripts"]
    output("npm", "ci", *options, cwd=folder)
    tour("node", folder / "likes.js", f"redis://127.0.0.1:{proxy.port}")
