"""Reads a daemon's HTTP pages."""
import contextlib
import http.client

from harness.servers import until


def fetch(port, path):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as client:
        client.request("GET", path)
        response = client.getresponse()
        return response.status, response.read().decode()


def scrape(port):
    """The metrics, by their names without `likesync_`."""
    lines = [line.split() for line in fetch(port, "/metrics")[1].splitlines() if line[0] != "#"]
    return {name.removeprefix("likesync_"): float(value) for name, value in lines}


def shows(port, **expected):
    until(lambda: {name: scrape(port).get(name) for name in expected}, expected)
