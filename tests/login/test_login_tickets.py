"""Login tickets."""
import signal
import time
import urllib.request

import pytest
from harness import login
from harness.deployment import STREAM, function
from harness.login import (
    HOUR,
    drop_cached,
    issue,
    new_ticket,
    refusal,
    store_ticket,
    stored_tickets,
)
from harness.servers import free_port, until

OVERLAY = f"{STREAM}:overlay:tickets"


@pytest.fixture
def rig(bare):
    return login.set_up(bare)


def lookups(rig, *tickets):
    return [rig.call("ticket_lookup", ticket) for ticket in tickets]


def from_mysql(rig, *tickets):
    """What lookups answer once Redis has lost every trace of the tickets."""
    rig.wait()
    assert not rig.redis.exists(OVERLAY)
    drop_cached(rig)
    rig.redis.delete(f"{STREAM}:ledger")
    return lookups(rig, *tickets)


def test_a_ticket_works_at_once_and_is_in_mysql_after_wait(rig):
    before_ms = time.time() * 1000
    (kept, answer), (ended, _) = issue(rig), issue(rig, user=8)
    assert before_ms + HOUR - 1 <= answer[1] <= time.time() * 1000 + HOUR + 1000
    assert rig.once("ticket_logout", ended) == 1
    assert [rig.once("ticket_lookup", ticket) for ticket in (kept, ended)] == [answer, []]
    assert refusal(rig, "ticket_lookup", "unknown").startswith("COLD")
    rig.start()
    rig.wait()
    assert stored_tickets(rig) == sorted([(kept, 7, 0), (ended, 8, 1)])
    assert rig.once("ticket_lookup", kept) == answer
    assert from_mysql(rig, kept, ended, "unknown") == [answer, [], []]

    rig.once("ticket_logout", kept)
    assert from_mysql(rig, kept) == [[]]
    expiry = f"SELECT UNIX_TIMESTAMP(expired) * 1000 FROM login_ticket WHERE ticket = '{kept}'"
    assert rig.value(expiry) == answer[1]


@pytest.mark.unpartitioned
def test_a_ticket_expires_and_init_makes_its_table(bare):
    bare.set_up("tickets = {};")
    assert "CREATE TABLE IF NOT EXISTS `login_ticket`" in bare.cli("init", "--print")
    bare.start()
    ticket, answer = issue(bare, user=2**64 - 1, lifetime=600)
    assert bare.once("ticket_lookup", ticket) == answer
    until(lambda: bare.once("ticket_lookup", ticket), [])
    assert time.time() * 1000 >= answer[1]
    assert from_mysql(bare, ticket) == [[]]
    assert stored_tickets(bare) == [(ticket, 2**64 - 1, 0)]

    bare.redis.zadd(f"{STREAM}:ledger", {"long expired": 1})
    issue(bare)
    bare.wait()
    assert bare.redis.zscore(f"{STREAM}:ledger", "long expired") is None


def test_other_columns_and_values(bare):
    bare.sql("CREATE TABLE s (t VARBINARY(40) PRIMARY KEY, u CHAR(9), till INT, gone DATETIME)")
    bare.set_up(
        'tickets = { table = "s"; ticket = "t"; user = "u"; expiry = "till";'
        ' status = { column = "gone"; }; };'
    )
    bare.start()
    (kept, answer), (ended, _) = issue(bare, user="ann"), issue(bare, user="bob")
    bare.once("ticket_logout", ended)
    assert from_mysql(bare, kept, ended) == [answer, []]
    assert bare.sql("SELECT u, till FROM s WHERE gone IS NULL") == [("ann", answer[1] // 1000)]


@pytest.mark.parametrize("unit", ["s", "ms"])
def test_an_expiry_of_the_largest_number_is_far_off_and_delays_nothing(bare, unit):
    bare.sql("CREATE TABLE t (ticket CHAR(9) PRIMARY KEY, user_id INT, status INT, expired BIGINT)")
    bare.insert("t", [("max", 7, 0, 2**63 - 1), ("min", 7, 0, -(2**63)), ("null", 7, 0, None)])
    bare.set_up(f'tickets = {{ table = "t"; time_unit = "{unit}"; }};')
    bare.start()
    (user, expiry), *others = lookups(bare, "max", "min", "null")
    assert (user, time.gmtime(expiry // 1000).tm_year, others) == ("7", 9999, [[], []])
    bare.once("ticket_logout", "max")
    assert from_mysql(bare, "max") == [[]]


@pytest.mark.unpartitioned
def test_bad_arguments_write_nothing(rig):
    for name, *args in [
        ("ticket", "x" * 46, 7, HOUR),
        ("ticket", "a'b", 7, HOUR),
        ("user", "t", 2**31, HOUR),
        ("lifetime", "t", 7, -1),
        ("lifetime", "t", 7, 2**31 * 1000 - int(time.time() * 1000)),
    ]:
        assert refusal(rig, "ticket_issue", *args).startswith(f"INVALID {name} ")
    for cookie in ("", "x" * 5000, "' OR 1 -- ", "é", b"\0\xff"):
        assert (rig.once("ticket_lookup", cookie), rig.once("ticket_logout", cookie)) == ([], 1)
    assert set(rig.redis.keys("*")) == {f"{STREAM}:state"}


def test_tickets_are_compared_as_bytes_and_duplicate_rows_must_agree(rig):
    start = "Same-First-20-Bytes\\"
    first, second = store_ticket(rig, start + "a"), store_ticket(rig, start + "b", user=8)
    for ticket, user, status in [("twice", 7, 0), ("once-out", 7, 1), ("two-users", 8, 0)]:
        store_ticket(rig, ticket)
        store_ticket(rig, ticket, user, status)
    store_ticket(rig, "banned", status=2)
    store_ticket(rig, "twicé")  # which the collation takes for "twice"
    rig.start()
    assert lookups(rig, start + "a", start + "b", start + "A") == [first, second, []]
    assert lookups(rig, "twice", "once-out", "two-users", "banned") == [first, [], [], []]
    upper = ["9", rig.once("ticket_issue", start + "B", 9, HOUR)]
    assert from_mysql(rig, start + "B") == [upper]
    rig.send(function("ticket_logout", ticket) for ticket in (start + "A", start + "B", "twice"))
    assert from_mysql(rig, start + "a", start + "b", start + "B") == [first, second, []]
    assert stored_tickets(rig)[-5:-2] == [("twice", 7, 1), ("twice", 7, 1), ("twicé", 7, 0)]


def test_a_prefix_index_finds_tickets_without_a_scan(rig):
    tickets = ["%_\\" + new_ticket() for _ in range(5000)]
    rig.insert("login_ticket (user_id, ticket, expired)", [(7, t, "2036-01-01") for t in tickets])
    rig.sql("ANALYZE TABLE login_ticket")
    rig.start()
    before = rig.rows_read()
    rig.send(function("ticket_logout", ticket) for ticket in tickets[:5])
    rig.wait()
    assert [bool(answer) for answer in lookups(rig, *tickets[4:6], "%")] == [False, True, False]
    assert rig.rows_read() - before < 2500
    assert rig.value("SELECT SUM(status) FROM login_ticket") == 5


def test_an_issue_can_be_repeated_but_revives_nothing_and_changes_no_user(rig):
    (kept, answer), (ended, _) = issue(rig), issue(rig)
    rig.once("ticket_logout", ended)

    def assert_unchanged():
        assert rig.call("ticket_issue", kept, 7, 2 * HOUR) == answer[1]
        assert lookups(rig, kept, ended) == [answer, []]
        for ticket, user in [(kept, 8), (ended, 7), (ended, 8)]:
            assert refusal(rig, "ticket_issue", ticket, user, HOUR).startswith("INVALID ticket")
        assert rig.redis.xlen(STREAM) == 3

    assert_unchanged()
    rig.drain()
    assert_unchanged()
    drop_cached(rig)
    for ticket in (kept, ended):
        assert refusal(rig, "ticket_issue", ticket, 8, HOUR).startswith("COLD")
    rig.start()
    assert_unchanged()


def test_mysql_wins_over_an_issue_of_a_ticket_that_redis_never_saw(rig):
    answer = store_ticket(rig, "taken")
    store_ticket(rig, "ended", status=1)
    rig.send(
        [function("ticket_issue", "taken", 8, HOUR), function("ticket_issue", "ended", 7, HOUR)]
    )
    rig.drain()
    assert lookups(rig, "taken", "ended") == [answer, []]
    assert stored_tickets(rig) == [("ended", 7, 1), ("taken", 7, 0)]
    assert "another user has the ticket" in rig.cli("dead", "list")


@pytest.mark.parametrize("flushed", [False, True])
def test_a_slow_refill_undoes_neither_a_logout_nor_an_issue(rig, flushed):
    store_ticket(rig, "old")
    store_ticket(rig, "bystander")
    for ticket in ("old", "new", "bystander"):
        refusal(rig, "ticket_lookup", ticket)
    fill = rig.break_at("before-row-fill")
    flush = None if flushed else rig.break_at("before-transaction")
    rig.start()
    fill.wait()
    rig.once("ticket_logout", "old")
    answer = ["7", rig.once("ticket_issue", "new", 7, HOUR)]
    rig.wait() if flushed else flush.wait()
    drop_cached(rig)
    fill.release()
    assert lookups(rig, "bystander") != [[]]
    assert lookups(rig, "old", "new") == [[], answer]
    drop_cached(rig)
    assert lookups(rig, "old", "new") == [[], answer]
    if flush:
        flush.release()
    assert from_mysql(rig, "old", "new") == [[], answer]


def test_kill_9_at_each_step(rig):
    answers = {}
    for step in ("before-transaction", "before-commit", "after-commit", "mid-settle"):
        fresh = dict(issue(rig) for _ in range(300))
        answers.update(fresh)
        point = rig.break_at(step)
        rig.launch()
        point.wait()
        for ticket in list(fresh)[::2]:
            rig.once("ticket_logout", ticket)
            answers[ticket] = []
        rig.kill()
        point.release()
        assert lookups(rig, *fresh) == [answers[ticket] for ticket in fresh]
        rig.drain()
        assert lookups(rig, *fresh) == [answers[ticket] for ticket in fresh]
    assert stored_tickets(rig) == sorted((t, 7, int(not answers[t])) for t in answers)
    assert not rig.redis.exists(OVERLAY)


def test_no_ticket_shows_in_logs_dead_letters_reports_or_metrics(bare):
    port = free_port()
    rig = login.set_up(bare, login.SETTINGS + f"metrics = {{ port = {port}; }};")
    rig.sql("CREATE TABLE rule (event CHAR(6), user_id INT, code INT)")
    for event in ("INSERT", "UPDATE"):
        rig.sql(
            f"CREATE TRIGGER on_{event} BEFORE {event} ON login_ticket FOR EACH ROW BEGIN"
            " DECLARE t VARCHAR(45) DEFAULT NEW.ticket; DECLARE c INT DEFAULT"
            f" (SELECT code FROM rule WHERE event = '{event}' AND user_id = NEW.user_id);"
            " IF c THEN SIGNAL SQLSTATE 'HY000' SET MESSAGE_TEXT = t, MYSQL_ERRNO = c; END IF; END"
        )
    rig.insert("rule", [("INSERT", 1, 1644), ("UPDATE", 2, 1644), ("INSERT", 3, 1105)])
    for user in (1, 2, 4):
        rig.once("ticket_issue", f"SECRET{user}", user, HOUR)
    rig.once("ticket_logout", "SECRET2")
    rig.redis.xadd(STREAM, {"op": "ticket_issue", "ticket": "SECRET5", "user": "x"})
    rig.redis.xadd(STREAM, {"op": "login", '"Ticket"': "SECRET6"})
    rig.start()
    rig.wait()
    rig.once("ticket_issue", "SECRET3", 3, HOUR)
    rig.logs("error 1105")
    rig.sql("DELETE FROM rule")
    rig.wait()

    # A refused issue is taken back. A refused logout still applies, and can be repeated.
    assert stored_tickets(rig) == [("SECRET2", 2, 0), ("SECRET3", 3, 0), ("SECRET4", 4, 0)]
    drop_cached(rig)
    assert lookups(rig, "SECRET1", "SECRET2") == [[], []]
    letters = rig.cli("dead", "list")
    assert letters.count("(hidden)") == 4 and letters.count("error 1644") == 2
    retry = rig.run("dead", "retry", "--all", code=1)
    assert retry.stdout.count("about a login ticket") == 2
    rig.once("ticket_logout", "SECRET2")
    rig.wait()
    assert ("SECRET2", 2, 1) in stored_tickets(rig)

    reports = [rig.run(name, code=None) for name in ("check", "reconcile", "status", "warm")]
    metrics = urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics").read().decode()
    shown = [letters, metrics, rig.log.read_text(), *rig.redis.keys("*")]
    shown += [done.stdout + done.stderr for done in (retry, *reports)]
    assert [text for text in shown if "SECRET" in text] == []

    # A refused issue also stays invalid when the retained events are stored again.
    rig.cli("resume")
    assert from_mysql(rig, "SECRET1") == [[]]


@pytest.mark.unpartitioned
def test_guessed_tickets_and_made_up_logouts_take_limited_room(rig):
    def outcomes(name, count):
        with rig.redis.pipeline(transaction=False) as pipeline:
            for _ in range(count):
                pipeline.execute_command(*function(name, new_ticket()))
            return [str(reply)[:4] for reply in pipeline.execute(raise_on_error=False)]

    real, _ = issue(rig)
    store_ticket(rig, "old")
    assert outcomes("ticket_logout", 300) == ["1"] * 100 + ["COLD"] * 200
    assert set(outcomes("ticket_lookup", 6000)) == {"COLD"}
    assert rig.redis.zcard(f"{STREAM}:queue:ticket") == 5000
    assert [rig.once("ticket_logout", real) for _ in range(3)] == [1] * 3
    assert rig.redis.xlen(STREAM) == 102
    rig.start()
    assert rig.call("ticket_logout", "old") == rig.call("ticket_logout", "made-up") == 1
    rig.wait()
    assert rig.redis.xlen(STREAM) == 103
    assert stored_tickets(rig) == sorted([(real, 7, 1), ("old", 7, 1)])
    assert rig.redis.dbsize() < 15 and rig.redis.zcard(f"{STREAM}:ledger") <= 4


@pytest.mark.unpartitioned
def test_a_full_redis_or_backlog_refuses_issues_but_no_logout(bare):
    rig = login.set_up(bare, login.SETTINGS + "backlog_limit = 2;")
    (first, _), (second, answer) = issue(rig), issue(rig)
    assert refusal(rig, "ticket_issue", "third", 7, HOUR).startswith("BACKLOG")
    rig.redis.config_set("maxmemory", 100_000)
    for call in [("ticket_issue", "third", 7, HOUR), ("captcha_store", "owner", "text")]:
        assert "maxmemory" in refusal(rig, *call)
    assert rig.once("ticket_logout", first) == rig.once("invalidate", "user", 1) == 1
    assert lookups(rig, first, second) == [[], answer]
    rig.start()
    rig.wait()
    assert stored_tickets(rig) == sorted([(first, 7, 1), (second, 7, 0)])


@pytest.mark.parametrize("gap", [False, True])
def test_a_restore_revives_no_ticket(rig, gap):
    rig.start()
    ended, _ = issue(rig)
    rig.wait()
    dump = rig.dump()
    rig.once("ticket_logout", ended)
    rig.wait()
    later, answer = issue(rig, in_partition_of=ended)  # So that the trim takes the logout.
    rig.wait()
    if gap:
        rig.redis.xtrim(STREAM, 1, approximate=False)
    rig.cli("pause")
    rig.load(dump)
    drop_cached(rig)
    assert refusal(rig, "ticket_lookup", ended).startswith("COLD")
    rig.cli("resume", *["--accept-gap"] * gap)
    assert lookups(rig, ended, later) == [[], answer]
    assert stored_tickets(rig) == sorted([(ended, 7, int(not gap)), (later, 7, 0)])

    rig.sql("DELETE FROM login_ticket")
    rig.cli("replay", dump, "--accept-gap")
    assert stored_tickets(rig) == []


@pytest.mark.unpartitioned
def test_a_logout_outlives_a_rollback_of_redis_and_the_loss_of_its_entry(rig):
    (stored, _), (trimmed, _), (kept, answer) = issue(rig), issue(rig), issue(rig)
    rig.drain()
    rig.redis.save()
    rig.once("ticket_logout", stored)
    rig.drain()
    with rig.redis_server.down(signal.SIGKILL):
        pass
    rig.once("ticket_logout", trimmed)
    lost, _ = issue(rig)
    rig.redis.delete(STREAM)
    rig.start()
    rig.logs("the cache is refreshed")
    assert lookups(rig, stored, trimmed, lost, kept) == [[], [], [], answer]
    rig.wait()
    rig.redis.flushall()
    assert lookups(rig, stored, trimmed, lost, kept) == [[], [], [], answer]


def test_forget_ends_a_users_tickets_and_drops_their_row(rig):
    rig.start()
    (stored, _), (cascaded, _), (other, answer) = issue(rig), issue(rig), issue(rig, user=8)
    rig.wait()
    login.rows(rig, 7)
    rig.sql("DELETE FROM user WHERE id = 7")
    rig.sql("DELETE FROM login_ticket WHERE ticket = %s", [cascaded])
    rig.stop()
    pending, _ = issue(rig)
    rig.cli("forget", "user", 7)
    assert not rig.redis.exists(f"{STREAM}:row:user:7")
    rig.start()
    assert lookups(rig, stored, cascaded, pending, other) == [[], [], [], answer]
    rig.cli("resume")
    assert stored_tickets(rig) == [(other, 8, 0)]
