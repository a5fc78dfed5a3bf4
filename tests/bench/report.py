"""The figures as a table, and as a plot."""
import statistics

from workloads import OTHERS, ZIPF

# name: its label, its unit, and its bound (positive: at least, negative: at most)
MEASURES = {
    f"drain/{ZIPF.name}": ("Drain rate, beside `LOAD DATA` and a recount", "×", 0.5),
    **{f"drain/{other.name}": (f"The same: {other.name}", "×", None) for other in OTHERS},
    "drain/one by one": ("Drain rate, beside a transaction for each event", "×", 50),
    "drain/tenfold": ("Time to drain ten times the backlog", "×", -13),
    "memory": ("The daemon's peak resident memory", " MB", -64),
    "call/like/TCP": ("`likesync_like`'s rate over TCP, beside the recipe's four calls", "×", 1.8),
    "call/like/a Unix socket": ("The same over a Unix socket", "×", 1.8),
    "call/page/TCP": ("A warm page's rate over TCP, beside 40 calls", "×", 5),
    "call/page/a Unix socket": ("The same over a Unix socket", "×", 5),
    "latency": ("Event to committed row, p99, in flush intervals", "×", -2),
    "cold/idle": ("A cold read, median, in point queries", "×", -10),
    "cold/drain": ("A cold read during a drain, p99, of the drain's time", "%", -5),
    "edit/drain": ("The longest wait of an `UPDATE` of the hottest post in a drain", " ms", None),
    "slowest/drain": ("The longest function call in a drain", " ms", -10),
    "slowest/set": ("The same while a million members load", " ms", -10),
    "flood/ids": ("The longest cold read in a flood of ids, in idle cold reads", "×", -100),
    "flood/lists": ("The same in a flood of lists", "×", -100),
    "flood/tickets": ("The same in a flood of guessed tickets", "×", -100),
    "flood/locked": ("The same while another table is locked", "×", -100),
    "expiry": ("Redis's longest stall as a million members expire, of their `DEL`", "%", -10),
    "idle/cpu": ("An idle daemon's share of a core", "%", None),
    "idle/statements": ("Its statements to MySQL", "/s", None),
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


def cell(values, unit, bound):
    if not values:
        return ""
    median = statistics.median(values)
    missed = bound and (median < bound if bound > 0 else median > -bound)
    spread = f"{number(min(values))}–{number(max(values))}"
    return f"{number(median)}{unit} ({spread})" + " **missed**" * bool(missed)


def table(results):
    """`results` has, for each server, each measure's values."""
    lines = [["Measure", "Bound", *results], ["---"] * (2 + len(results))]
    names = dict.fromkeys([*MEASURES, *(name for found in results.values() for name in found)])
    for name in names:
        label, unit, bound = MEASURES.get(name, (name, "", None))
        cells = [cell(found.get(name), unit, bound) for found in results.values()]
        limit = f"{'≥' if bound > 0 else '≤'} {abs(bound)}{unit}" if bound else ""
        if any(cells):
            lines.append([label, limit, *cells])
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
