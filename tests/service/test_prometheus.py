"""The metrics and the alert rules. They need promtool, so only `./dev test --all` runs them."""
import re
import subprocess
import time

from harness.deployment import ROOT, event
from harness.monitoring import fetch, scrape, shows
from harness.servers import until


def promtool(*args, **options):
    subprocess.run(["promtool", *args], check=True, text=True, **options)


def test_the_metrics_count_what_happens(bare, port):
    bare.store_likes(1, [1])
    bare.send([event("like", "post", 2, 1), event("like", "post", 2, 2)] * 2)
    bare.send([event("unlike", "post", 1, 1), event("like", "post", 404, 1)])
    point = bare.break_at("before-transaction")
    bare.start()
    shows(port, leader=1, redis_up=1, mysql_up=1, backlog_events=6, events_total=0)
    assert scrape(port)["lag_seconds"] > 0
    point.release()
    shows(port, events_total=6, rows_added_total=2, rows_removed_total=1, backlog_events=0)
    shows(port, events_set_aside_total=1, dead_letters=1, possible_losses_total=0, lag_seconds=0)
    shows(port, batch_duration_seconds_count=1, commit_duration_seconds_count=1)

    bare.call("likes", "post", "", 50)
    until(lambda: scrape(port)["refills_total"] > 0)
    bare.sql("UPDATE post SET like_count = 7 WHERE id = 9")
    bare.run("reconcile", code=1)
    shows(port, reconcile_differences=1)
    assert abs(scrape(port)["reconcile_timestamp_seconds"] - time.time()) < 600
    bare.cli("pause")
    shows(port, halted=1, leader=0)
    promtool("check", "metrics", input=fetch(port, "/metrics")[1])


def test_the_alerts_fire_use_real_metrics_and_are_in_the_manual(bare, port):
    promtool("test", "rules", ROOT / "tests/service/alerts.yml")
    rules = (ROOT / "etc/alerts.yml").read_text()
    manual = (ROOT / "docs/operations.md").read_text()
    bare.start()
    shows(port, redis_up=1, mysql_up=1)
    metrics = set(re.findall(r"TYPE likesync_(\w+)", fetch(port, "/metrics")[1]))
    assert set(re.findall(r"likesync_(\w+)", rules)) <= metrics
    for name in [*metrics, *re.findall(r"alert: (\w+)", rules)]:
        assert f"`{name}`" in manual
    for name in re.findall(r"alert: (\w+)", rules):
        assert name in (ROOT / "tests/service/alerts.yml").read_text()
