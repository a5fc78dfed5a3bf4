"""`likesync init`, and what the other commands say before it has run."""
from harness.deployment import ROOT, event


def test_before_init_commands_say_to_run_it(bare):
    assert "likesync init" in bare.stderr_of("like", "post", 1, 1, code=3)
    assert "likesync init" in bare.stderr_of("run", "--drain", code=2)
    assert "likesync init" in bare.stderr_of("dead", "list", code=2)
    assert "likesync init" in bare.stderr_of("like", "post", 1, 1, "--timeout", "9ms", code=1)


def test_init_again_changes_nothing(rig):
    rig.store_likes(1, [1])
    assert "every table is there" in rig.cli("init")
    rig.assert_likes({(1, 1)})


def test_a_dba_can_run_the_printed_sql_and_grant_little(bare):
    with bare.redis_server.down():
        script = bare.cli("init", "--print")
    assert bare.sql("SHOW TABLES") == []
    assert script.startswith((ROOT / "sql/default_tables.sql").read_text())
    for statement in script.split(";")[:-1]:
        bare.sql(statement)
    bare.sql("REVOKE ALL ON forum.* FROM app@localhost")
    bare.sql("GRANT SELECT, INSERT, UPDATE, DELETE ON forum.* TO app@localhost")
    bare.set_up()
    bare.send([event("like", "post", 1, 1)])
    bare.drain()
    bare.assert_likes({(1, 1)})
