"""The figures as a table, and as a plot."""
import statistics
from typing import NamedTuple

from workloads import OTHERS, ZIPF


class Measure(NamedTuple):
    """A positive `bound` or `aim` means at least that much, and a negative one at most."""

    label: str
    unit: str = ""
    bound: float | None = None
    aim: float | None = None


MEASURES = {
    f"drain/{ZIPF.name}": ("Drain rate, beside `LOAD DATA` and a recount", "×", 0.5, 1),
    "drain/no load": ("The same where `local_infile` is off", "×"),
    "drain/uniform": ("The same: uniform likes", "×", 0.3, 0.6),
    "drain/follows": ("The same: follows", "×", 0.3, 0.6),
    "drain/users and feed": (
        "Drain rate with `users`, `authors` and `feed`, beside none",
        "×",
        0.6,
    ),
    "cpu/like": ("Redis CPU for a like (write, read, settle), beside the recipe", "×", -4.5, -3),
    "cpu/page": ("Redis CPU for a warm page of 20, beside release 0.1.0", "×", -0.75, -0.4),
    "cpu/script": ("Redis CPU for a like through `EVALSHA`, beside `FCALL`", "×", -1.5, -1.2),
    "drain/tenfold": ("Time to drain ten times the backlog", "×", -12, -10),
    "latency": ("Event to committed row, p99, in flush intervals", "×", -2, -1.2),
    "latency/rate": ("The events at which that was measured", "/s"),
    "slowest/drain": ("The longest function call in a drain", " ms", -5, -2),
    "bytes/flushed": ("Redis memory for an event, after its flush", " B", -180, -120),
    "memory": ("The daemon's peak resident memory", " MB", -64, -32),
    "memory/users and feed": ("The same with `users`, `authors` and `feed`", " MB", -64, -32),
    "delayed/like/recipe": ("With 0.5 ms of delay: likes a second, beside the recipe", "×"),
    "delayed/page/mget": ("The same: pages a second, beside one `MGET`", "×"),
    "delayed/page/gets": ("The same: pages a second, beside 40 separate calls", "×"),
    "delayed/likes": ("The same: likes", "/s"),
    "delayed/pages": ("The same: pages", "/s"),
    "delayed/delay": ("The same: the delay that was added to a round trip", " µs", -550),
    "delayed/ping": ("The same: the whole round trip of a `PING`", " µs"),
    "delayed/client": ("The same: the clients' share of their core", "%", -80),
    "cpu/like/release": ("Redis CPU for a like, beside release 0.1.0", "×"),
    "cpu/like/write": ("Redis CPU for a like: the write", " µs"),
    "cpu/like/settle": ("Redis CPU for a like: the read and the settle", " µs"),
    "cpu/like/recipe": ("Redis CPU for a like: the recipe", " µs"),
    "cpu/script/like": ("Redis CPU for a like: the write through `EVALSHA`", " µs"),
    "cpu/page/today": ("Redis CPU for a warm page", " µs"),
    "cpu/page/release": ("Redis CPU for a warm page: release 0.1.0", " µs"),
    "drain/one viral post": ("Drain rate for one viral post, beside `LOAD DATA`", "×"),
    "drain/5 million likes stored": ("The same for Zipf, with 5 million likes stored", "×"),
    "drain/one by one": ("Drain rate, beside a transaction for each event", "×", 50),
    "cold/idle": ("A cold read, median, in point queries", "×", -10),
    "cold/drain": ("A cold read during a drain, p99, of the drain's time", "%", -5),
    "edit/drain": ("The longest wait of an `UPDATE` of the hottest post in a drain", " ms"),
    "slowest/set": ("The longest function call while a million members load", " ms", -10),
    "capped/page": ("First page of a cold capped list of a million, beside a thousand", "×", -3),
    "capped/memory": ("Redis memory for that account, beside the same", "×", -2),
    "capped/page/ms": ("That first page", " ms"),
    "capped/memory/kb": ("That memory", " kB"),
    "capped/last/ms": ("That list's last page, cold", " ms"),
    "cluster/busiest": ("Three primaries: the busiest one's CPU, beside one Redis", "×", -0.5),
    f"cluster/drain/{ZIPF.name}": ("Their drain rate, beside that Redis's", "×", 0.7),
    "cluster/drain/uniform": ("The same: uniform likes", "×", 0.7),
    f"cluster/rate/{ZIPF.name}": ("Their drain rate", "/s"),
    "cluster/rate/uniform": ("The same: uniform likes", "/s"),
    "cluster/like": ("Their CPU for a like (write, read, settle), in all", " µs"),
    "cluster/memory": ("The daemon's peak resident memory, with 32 partitions", " MB", -64),
    "cluster/connections": ("Its connections to MySQL, beside those with one Redis", "×", -1),
    "cluster/idle": ("Its share of a core when idle", "%", -2),
    "flood/ids": ("The longest cold read in a flood of ids, in idle cold reads", "×", -100),
    "flood/lists": ("The same in a flood of lists", "×", -100),
    "flood/tickets": ("The same in a flood of guessed tickets", "×", -100),
    "flood/locked": ("The same while another table is locked", "×", -100),
    "expiry": ("Redis's longest stall as a million members expire, of their `DEL`", "%", -10),
    "idle/cpu": ("An idle daemon's share of a core", "%"),
    "idle/statements": ("Its statements to MySQL", "/s"),
    "takeover/killed": ("A standby's takeover from a leader killed in a transaction", " s", -5),
    "takeover/frozen": ("The same from a frozen one", " s", -5),
    "forget/cache": ("`forget user` in a cache of 100,000 likes, beside an empty one", "×", -2),
    "forget/purge": ("`forget` of 200 users, beside as many unlikes as they had likes", "×", -5),
    "forget/follower": ("`forget` of one of a million followers, beside an only one", "×", -2),
    "forget/wait": ("A like's longest wait in a `forget` of that account, of its time", "%", -5),
    "lock/edit": ("With one post locked, the longest `UPDATE` of another, of the lock", "%", -10),
    "lock/named": ("The time until `status` names that lock, of the lock", "%", -20),
    "lock/after": ("The time from its release until the likes are stored, of the lock", "%", -5),
    "replay/time": ("`replay`'s time, beside the `mysql` client's", "×", -2),
    "replay/tenfold": ("Its time for ten times the rows", "×", -13),
    "replay/memory": ("Its peak resident memory", " MB", -64),
    "reconcile/time": ("`reconcile`'s counter pass, beside one `GROUP BY`", "×", -3),
    "reconcile/tenfold": ("Its time for ten times the rows", "×", -13),
    "reconcile/memory": ("Its peak resident memory", " MB", -64),
}


def number(value):
    return f"{value:,.0f}" if value >= 20 else f"{value:.2f}" if value < 3 else f"{value:.1f}"


def target(limit, unit):
    return f"{'≥' if limit > 0 else '≤'} {abs(limit)}{unit}" if limit else ""


def cell(values, unit, bound):
    if not values:
        return ""
    median = statistics.median(values)
    missed = bound and (median < bound if bound > 0 else median > -bound)
    spread = f" ({number(min(values))}–{number(max(values))})" if len(values) > 1 else ""
    return f"{number(median)}{unit}{spread}" + " **missed**" * bool(missed)


def table(results):
    """`results` has, for each server, each measure's values."""
    lines = [["Measure", "Must reach", "Aim", *results], ["---"] * (3 + len(results))]
    names = dict.fromkeys([*MEASURES, *(name for found in results.values() for name in found)])
    for name in names:
        label, unit, bound, aim = Measure(*MEASURES.get(name, [name]))
        cells = [cell(found.get(name), unit, bound) for found in results.values()]
        if any(cells):
            lines.append([label, target(bound, unit), target(aim, unit), *cells])
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def plot(results, path):
    import matplotlib.figure

    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "likesync"})
    figure = matplotlib.figure.Figure(figsize=(5 * len(results), 3.8), layout="constrained")
    workloads = [workload.name for workload in (ZIPF, *OTHERS)]
    colours = {"LOAD DATA": "#999999", "likesync": "#0072b2", "a transaction each": "#d55e00"}
    panels = figure.subplots(1, len(results), sharex=True, sharey=True, squeeze=False)[0]
    for panel, (server, found) in zip(panels, results.items()):
        for place, (method, colour) in enumerate(colours.items()):
            rates = {
                row + 0.28 * (place - 1): statistics.median(values) / 1000
                for row, name in enumerate(workloads)
                if (values := found.get(f"rate/{name}/{method}"))
            }
            bars = panel.barh(list(rates), list(rates.values()), 0.26, color=colour, label=method)
            panel.bar_label(bars, [number(rate) for rate in rates.values()], padding=2, fontsize=8)
        panel.set(title=server, xlabel="thousand events per second")
        panel.set_yticks(range(len(workloads)), workloads)
        panel.margins(x=0.1)
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].invert_yaxis()
    panels[-1].legend(frameon=False, fontsize=8, loc="lower right")
    figure.savefig(path, metadata={"Date": None})
