"""Checks the #include lines under daemon/, and prints each one that breaks a rule.

1. A file includes only from its own folder, or from a folder in a lower layer.
2. Modules do not include each other in a circle. A module is a .c file and its header.
3. Only redis/ and mysql/ include the headers of hiredis and of the MySQL client library.
"""
import graphlib
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

# From the top layer down. Folders in the same layer may not include each other.
LAYERS = [
    ["main.c"],
    ["cli"],
    ["adopt", "repair", "recovery"],
    ["service"],
    ["check"],
    ["flush", "fill"],
    ["leader"],
    ["config"],
    ["api"],
    ["login"],
    ["views"],
    ["stream", "tables"],
    ["redis", "mysql"],
    ["model"],
    ["base"],
]
DEPTH = {folder: depth for depth, layer in enumerate(LAYERS) for folder in layer}

# For each client library: the folder that may include it, and the names of its headers.
CLIENT_HEADERS = {
    "redis": re.compile(r"hiredis.*"),
    "mysql": re.compile(r"(mysql|mariadb).*|errmsg\.h"),
}
INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')


class Include(NamedTuple):
    """The paths are relative to daemon/. `target` is None for a header from outside it."""

    source: Path
    line: int
    name: str
    target: Path | None

    def __str__(self) -> str:
        return f"daemon/{self.source}:{self.line}: includes {self.name}"


def read_includes(root: Path, source: Path) -> Iterator[Include]:
    for number, line in enumerate((root / source).read_text().splitlines(), 1):
        if match := INCLUDE.match(line):
            places = (Path(os.path.normpath(base / match[1])) for base in (source.parent, Path()))
            found = (path for path in places if path.parts[0] != ".." and (root / path).is_file())
            yield Include(source, number, match[1], next(found, None))


def check_folders(sources: list[Path]) -> Iterator[str]:
    for folder in sorted({source.parts[0] for source in sources} - DEPTH.keys()):
        yield f"daemon/{folder} is in no layer; add it to LAYERS in tests/check_includes.py"


def check_layers(includes: list[Include]) -> Iterator[str]:
    for include in includes:
        if not include.target:
            continue
        user, used = include.source.parts[0], include.target.parts[0]
        if user != used and {user, used} <= DEPTH.keys() and DEPTH[used] <= DEPTH[user]:
            yield f"{include}, but {used}/ is not in a layer below {user}/"


def check_client_headers(includes: list[Include]) -> Iterator[str]:
    for include in includes:
        for folder, names in CLIENT_HEADERS.items():
            is_client_header = not include.target and names.fullmatch(include.name)
            if is_client_header and include.source.parts[0] != folder:
                yield f"{include}, which only {folder}/ may include"


def check_circles(includes: list[Include]) -> Iterator[str]:
    users: dict[str, set[str]] = {}  # for each module, the modules that include it
    for include in includes:
        if include.target:
            user, used = (str(path.with_suffix("")) for path in (include.source, include.target))
            if user != used:
                users.setdefault(used, set()).add(user)
    while True:
        try:
            graphlib.TopologicalSorter({used: sorted(users[used]) for used in users}).prepare()
            return
        except graphlib.CycleError as error:
            circle = error.args[1]
            yield "modules include each other in a circle: " + " -> ".join(circle)
            users[circle[1]].remove(circle[0])  # so that the next search finds another circle


def main() -> int:
    root = Path(__file__).resolve().parents[1] / "daemon"
    sources = sorted(path.relative_to(root) for path in root.rglob("*.[ch]"))
    includes = [include for source in sources for include in read_includes(root, source)]
    problems = [
        *check_folders(sources),
        *check_layers(includes),
        *check_client_headers(includes),
        *check_circles(includes),
    ]
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
