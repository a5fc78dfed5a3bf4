"""What a server's own settings do to likesync's sessions, and the remedies for unfit tables."""
import re

import pytest
from harness.deployment import event
from harness.servers import until
from harness.shapes import KEYED, PAIR, Shape


@pytest.mark.parametrize(
    "name, value",
    [
        ("init_connect", "SET NAMES latin1"),
        ("init_connect", "SET character_set_results = utf16, autocommit = 0"),
        ("completion_type", "CHAIN"),
        ("completion_type", "RELEASE"),
    ],
)
def test_the_servers_defaults_do_not_reach_a_session(bare, name, value):
    bare.sql("CREATE TABLE user (id INT PRIMARY KEY, name VARCHAR(9)) CHARSET utf8mb4")
    bare.insert("user", [(1, "Åsa 😀")])
    shape = Shape(f"post_like ({PAIR}, kind VARCHAR(9), {KEYED}) CHARSET utf8mb4")
    shape.set_up(bare)
    settings = shape.settings().replace("time =", 'where = { kind = "赞"; }; time =', 1)
    bare.configure(settings + 'rows = { user = { columns = ["name"]; }; };')
    with bare.mysql_global(name, value):
        bare.start()
        until(lambda: bare.call("rows", "user", 1), [["name", "Åsa 😀"]])
        for user in (1, 2):
            bare.call("like", "post", 1, user)
            bare.wait()
    assert bare.sql("SELECT kind FROM post_like") == [("赞",), ("赞",)]
    assert bare.value("SELECT term FROM likesync_checkpoint") == 1


@pytest.fixture
def admin(rig):
    """A Deployment whose user may write to a read-only server."""
    rig.sql("GRANT ALL ON *.* TO app@localhost")
    return rig


def test_the_daemon_waits_while_the_server_is_read_only(admin):
    admin.start()
    with admin.mysql_global("read_only", 1):
        admin.send([event("like", "post", 1, 1)])
        admin.logs("is read-only")
        admin.assert_likes([])
    admin.wait()
    admin.assert_likes([(1, 1)])


def test_a_slow_transaction_is_given_up_if_the_server_became_read_only(admin):
    admin.start()
    step = admin.break_at("before-commit")
    admin.send([event("like", "post", 1, 1)])
    step.wait()
    idle = "SELECT MAX(time) >= 2 FROM information_schema.processlist WHERE id = %s"
    writer = admin.value(
        "SELECT trx_mysql_thread_id FROM information_schema.innodb_trx" " WHERE trx_rows_modified"
    )
    with admin.mysql_global("read_only", 1):
        until(lambda: admin.sql(idle, [writer]) != [(0,)])
        step.release()
        admin.logs("is read-only")
        admin.assert_likes([])
    admin.wait()
    admin.assert_likes([(1, 1)])


def test_no_command_writes_to_a_read_only_server(admin):
    admin.store_likes(1, [1, 2])
    dump = admin.dump()
    admin.send([event("like", "post", 999, 1)])
    admin.drain()
    admin.sql("DELETE FROM post_like WHERE user_id = 2")
    admin.send([event("like", "post", 2, 1)])
    tables = ", ".join(name for name, in admin.sql("SHOW TABLES"))
    before = admin.sql(f"CHECKSUM TABLE {tables}")
    with admin.mysql_global("read_only", 1):
        writes = "SHOW GLOBAL STATUS WHERE Variable_name IN ('Com_insert', 'Com_update')"
        tried = admin.sql(writes)
        assert "is read-only" in admin.run("check", code=1).stdout
        assert admin.sql(writes) == tried
        for command in (
            ("run", "--drain"),
            ("replay", dump),
            ("reconcile", "--fix"),
            ("forget", "user", 1),
            ("dead", "drop", "--all"),
            ("dead", "retry", "--all"),
        ):
            assert "is read-only" in admin.stderr_of(*command, code=3)
        admin.configure("tickets = { };")
        assert "is read-only" in admin.stderr_of("init", code=3)
    assert admin.sql(f"CHECKSUM TABLE {tables}") == before
    assert admin.sql("SHOW TABLES LIKE 'login_ticket'") == []


def test_innodb_read_only_counts_as_read_only(rig):
    """An Aurora reader has this on, and read_only off."""
    server = rig.mysql_server
    rig.drain()
    try:
        with server.down():
            server.options.append("--innodb-read-only")
        assert "is read-only" in rig.run("check", code=1).stdout
    finally:
        with server.down():
            server.options.pop()


@pytest.mark.parametrize(
    "options", ["MyISAM ROW_FORMAT=FIXED", "MyISAM KEY_BLOCK_SIZE=1024 PACK_KEYS=1", "MEMORY"]
)
def test_the_printed_remedy_converts_a_table_without_transactions(bare, options):
    bare.sql(f"CREATE TABLE post_like ({PAIR}, {KEYED}) ENGINE={options}")
    bare.sql(re.search("run (ALTER .*)", bare.stderr_of("init", code=2))[1])
    bare.cli("init")


@pytest.mark.parametrize("column", ["BIGINT", "TEXT"])
def test_a_ticket_column_of_the_wrong_type_is_told_the_types_that_work(bare, column):
    bare.sql(
        f"CREATE TABLE login_ticket (ticket {column}, user_id INT, status INT, expired DATETIME)"
    )
    bare.configure("tickets = { };")
    assert "but must be CHAR, VARCHAR or VARBINARY" in bare.stderr_of("init", code=2)
