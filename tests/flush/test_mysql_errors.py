"""Errors and server settings in MySQL that must cost no event and make no dead letter."""
import contextlib
import random
import struct
import threading

import pytest
from harness.deployment import assert_recovers, event, traffic
from harness.proxy import Proxy, received
from harness.servers import until


def test_a_connection_that_dies_in_a_transaction_loses_nothing(rig):
    rig.start()
    point = rig.break_at("before-commit")
    rig.send([event("like", "post", 1, 1)])
    point.wait()
    for (thread,) in rig.sql("SELECT id FROM information_schema.processlist WHERE user = 'app'"):
        rig.sql(f"KILL {thread}")
    point.release()
    assert_recovers(rig, {(1, 1)})


def packet(number, payload):
    return struct.pack("<I", len(payload) | number << 24) + payload


class FailingOver(Proxy):
    """At the first inserts of likes, loses the transaction and reports an error of its own, while
    the client's connection stays open."""

    errors = ()

    def forward(self, client, server):
        for source, data in received(client, server):
            if source is client and b"INSERT INTO `post_like`" in data and self.errors:
                server.sendall(packet(0, b"\3ROLLBACK"))
                server.recv(1 << 16)
                code, state = self.errors.pop()
                client.sendall(packet(1, struct.pack("<BH", 255, code) + b"#" + state + b"gone"))
            else:
                (server if source is client else client).sendall(data)


@pytest.mark.parametrize("error", [(2013, b"HY000"), (9006, b"Y0000")])
def test_a_proxys_own_error_is_no_refusal(rig, error):
    address = rig.folder / "proxy"
    with FailingOver(rig.mysql_server.socket, address) as proxy:
        config = rig.config.read_text()
        rig.config.write_text(config.replace(str(rig.mysql_server.socket), str(address)))
        rig.start()
        proxy.errors = [error] * 3  # enough to single out the first row
        with rig.redis.pipeline() as together:
            for user in (1, 2):
                together.execute_command(*event("like", "post", 1, user))
            together.execute()
        assert_recovers(rig, {(1, 1), (1, 2)})
        assert proxy.errors == []


class AskingForAFile(Proxy):
    """Answers the first statement as a server answers LOAD DATA LOCAL."""

    file = answer = None

    def forward(self, client, server):
        for source, data in received(client, server):
            if source is client and b"SET NAMES" in data:
                client.sendall(packet(1, b"\xfb" + bytes(self.file)))
                self.answer = client.recv(1 << 16)
                return
            (server if source is client else client).sendall(data)


def test_a_server_that_asks_for_a_file_gets_none(rig):
    address = rig.folder / "proxy"
    with AskingForAFile(rig.mysql_server.socket, address) as proxy:
        proxy.file = rig.config
        config = rig.config.read_text()
        rig.config.write_text(config.replace(str(rig.mysql_server.socket), str(address)))
        rig.run("run", "--drain", code=3)
        assert proxy.answer == packet(2, b"")


def test_a_read_only_mysql_makes_no_dead_letters(rig):
    rig.start()
    with rig.mysql_global("read_only", 1):
        rig.send([event("like", "post", 1, 1)])
        rig.logs("read-only")
    assert_recovers(rig, {(1, 1)})


def test_a_missing_table_makes_no_dead_letters_and_refills_go_on(rig):
    rig.start()
    rig.sql("RENAME TABLE comment_like TO elsewhere")
    rig.send([event("like", "post", 1, 1), event("like", "comment", 1, 1)])
    rig.logs("comment_like")
    assert rig.call("likes", "post", "", 2) == [[0, 0]]
    rig.sql("RENAME TABLE elsewhere TO comment_like")
    assert_recovers(rig, {(1, 1)})


@pytest.mark.parametrize(
    "name, value",
    [
        ("max_allowed_packet", 16384),
        ("wait_timeout", 1),
        ("autocommit", 0),
        ("sql_mode", "ANSI_QUOTES,ONLY_FULL_GROUP_BY"),
        ("sql_select_limit", 2),
        ("binlog_format", "STATEMENT"),
    ],
)
def test_the_servers_defaults_make_no_difference(rig, name, value):
    pairs, count = set(), 8000 if name == "max_allowed_packet" else 1000
    with rig.mysql_global(name, value):
        rig.send(traffic(random.Random(3), count, pairs))
        rig.drain()
        rig.send(traffic(random.Random(4), count, pairs))
        rig.drain()
    assert_recovers(rig, pairs)


def test_a_deadlock_is_retried(rig):
    rig.start()
    with contextlib.closing(rig.mysql_server.connect("forum")) as other, other.cursor() as cursor:
        other.begin()
        # InnoDB undoes the transaction that has written less, which must be the daemon's.
        cursor.execute("UPDATE comment SET user_id = user_id + 1")
        cursor.execute("UPDATE post SET user_id = 7 WHERE id = 2")
        with rig.redis.pipeline() as together:
            for post in (1, 2):
                together.execute_command(*event("like", "post", post, 1))
            together.execute()
        waiting = "SELECT COUNT(*) FROM information_schema.processlist WHERE info LIKE 'UPDATE `%'"
        until(lambda: rig.value(waiting), 1)
        cursor.execute("UPDATE post SET user_id = 7 WHERE id = 1")
        other.commit()
    assert_recovers(rig, {(1, 1), (2, 1)})


def test_counts_stay_exact_beside_another_writer_of_the_same_rows(bare):
    bare.set_up('batch_size = 20; flush_interval = "1ms";')
    bare.send(traffic(random.Random(5), 6000, set(), posts=2, users=10, ways=[event]))
    draining = threading.Thread(target=bare.drain)
    draining.start()
    rng = random.Random(6)
    while draining.is_alive():
        pair = (rng.randint(1, 2), rng.randint(1, 10))
        statement, sign = rng.choice(
            [
                ("INSERT IGNORE INTO post_like (post_id, user_id) VALUES (%s, %s)", 1),
                ("DELETE FROM post_like WHERE post_id = %s AND user_id = %s", -1),
            ]
        )
        with contextlib.suppress(bare.mysql.OperationalError), bare.mysql.cursor() as cursor:
            bare.mysql.begin()
            delta = sign * cursor.execute(statement, pair)
            cursor.execute(
                f"UPDATE post SET like_count = like_count + {delta} WHERE id = {pair[0]}"
            )
            bare.mysql.commit()
    assert_recovers(bare, set(bare.sql("SELECT post_id, user_id FROM post_like")))
