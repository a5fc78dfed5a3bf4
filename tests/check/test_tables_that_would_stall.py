"""`check` finds the tables, grants and constants with which the daemon would not work."""
import re
from dataclasses import replace

import pytest
from harness.deployment import event
from harness.permissions import GRANTS
from harness.shapes import KEYED, PAIR, SURROGATE, TIMED, Shape

EDITED = "TIMESTAMP NOT NULL DEFAULT '2001-01-01' ON UPDATE CURRENT_TIMESTAMP"
MEMBERS = ("CREATE TABLE member (id INT PRIMARY KEY)", "INSERT INTO member VALUES (7), (8)")


def grant_only(rig, grants):
    rig.sql("REVOKE ALL, GRANT OPTION FROM app@localhost")
    for privileges, table in grants:
        rig.sql(f"GRANT {privileges} ON {table} TO app@localhost")


def run_printed_grants(rig):
    grants = re.findall(r"^problem: .* run (GRANT .*)", rig.run("check", code=1).stdout, re.M)
    for grant in grants:
        rig.sql(grant)
    rig.cli("check")
    return grants


def assert_stores_a_like(rig):
    rig.send([event("like", "post", 5, 7)])
    rig.drain()
    assert rig.value("SELECT like_count FROM post WHERE id = 5") == 1


def test_an_on_update_time_needs_its_own_column_grant(rig):
    rig.sql(f"ALTER TABLE post ADD edited {EDITED}")
    grant_only(rig, GRANTS)
    assert run_printed_grants(rig) == [
        "GRANT UPDATE (`like_count`, `edited`) ON `forum`.`post` TO 'app'@'localhost'"
    ]
    assert_stores_a_like(rig)
    assert rig.value("SELECT YEAR(edited) FROM post WHERE id = 5") == 2001


def test_a_grant_that_may_hide_an_on_update_time_gets_a_warning(rig):
    rig.sql(f"ALTER TABLE post ADD edited {EDITED}")
    narrow = ("SELECT (id, user_id, like_count), UPDATE (like_count)", "forum.post")
    grant_only(rig, [narrow, *(grant for grant in GRANTS if grant[1] != "forum.post")])
    rig.sql(re.search("would move an ON UPDATE time.* run (GRANT .*)", rig.cli("check"))[1])
    assert "`edited`" in run_printed_grants(rig)[0]


@pytest.mark.parametrize(
    "granted, missing",
    [
        ("SELECT, UPDATE, INSERT (liked)", "INSERT"),
        ("SELECT, INSERT, UPDATE (liked)", "UPDATE"),
        ("SELECT (liked), INSERT, UPDATE", "SELECT"),
    ],
)
def test_a_grant_on_only_some_columns_of_the_pairs_is_found(bare, granted, missing):
    pairs = TIMED + ' status = { column = "liked"; };'
    Shape(f"post_like ({PAIR}, liked INT, {KEYED})", pairs).set_up(bare)
    tables = [table for (table,) in bare.sql("SHOW TABLES") if table != "post_like"]
    grant_only(bare, [(granted, "post_like"), *(("ALL", table) for table in tables)])
    assert f"GRANT {missing} ON `forum`.`post_like`" in run_printed_grants(bare)[0]
    assert_stores_a_like(bare)


def test_a_list_that_is_read_by_primary_key_needs_a_grant_on_it(bare):
    Shape(f"post_like ({SURROGATE}, {PAIR}, KEY (post_id))").set_up(bare, "sets")
    bare.store_likes(1, [2, 3])
    others = [("ALL", table) for (table,) in bare.sql("SHOW TABLES") if table != "post_like"]
    narrow = "SELECT (post_id, user_id, created_at), INSERT, DELETE"
    grant_only(bare, [(narrow, "post_like"), *others])
    assert "GRANT SELECT ON `forum`.`post_like`" in run_printed_grants(bare)[0]
    bare.start()
    assert bare.call("likes", "post", 2, 1) == [[1, 2]]


def test_a_logout_needs_a_grant_on_an_expiry_with_on_update(bare):
    bare.set_up("tickets = {};")
    _, _, status, expiry = (row[0] for row in bare.sql("SHOW COLUMNS FROM login_ticket"))
    bare.sql(f"ALTER TABLE login_ticket MODIFY {expiry} {EDITED}")
    grant_only(bare, [*GRANTS, (f"SELECT, INSERT, UPDATE ({status})", "login_ticket")])
    assert "GRANT UPDATE ON `forum`.`login_ticket`" in run_printed_grants(bare)[0]


def test_a_server_that_prepares_nothing_is_no_problem(rig):
    with rig.mysql_global("max_prepared_stmt_count", 0):
        assert "the grants were not checked" in rig.cli("check")


def test_a_dropped_table_of_likesyncs_own_is_found(rig):
    rig.sql("DROP TABLE likesync_dead_letter")
    assert re.search("likesync_dead_letter.*run `likesync init`", rig.run("check", code=1).stdout)
    rig.cli("init")
    rig.cli("check")


@pytest.mark.parametrize(
    "change, cause, remedy",
    [
        (
            "post_like ADD CONSTRAINT known_source CHECK (source > 0)",
            "known_source",
            "post_like DROP CONSTRAINT known_source",
        ),
        (
            "post_like PARTITION BY RANGE (YEAR(created_at)) (PARTITION p VALUES LESS THAN (2002))",
            "no partition",
            "post_like ADD PARTITION (PARTITION rest VALUES LESS THAN MAXVALUE)",
        ),
        (
            "post DROP like_count, ADD like_count INT AS (user_id * 0) STORED",
            "generated column 'like_count'",
            "post DROP like_count, ADD like_count INT",
        ),
    ],
)
def test_a_table_that_refuses_every_like_is_a_problem(bare, change, cause, remedy):
    Shape(f"post_like ({PAIR}, source INT)", TIMED + " insert = { source = 0; };").set_up(bare)
    bare.sql("INSERT INTO post_like VALUES (1, 1, '2001-01-01', 1)")
    bare.sql(f"ALTER TABLE {change}")
    grant_only(bare, [grant for grant in GRANTS if "comment" not in grant[1]])
    assert re.search(f"^problem: .*{cause}", bare.run("check", code=1).stdout, re.M)
    bare.sql(f"ALTER TABLE {remedy}")
    bare.sql("GRANT UPDATE ON post TO app@localhost")
    bare.cli("check")
    assert_stores_a_like(bare)


def test_the_trial_row_leaves_no_trace(bare):
    Shape(f"post_like ({SURROGATE}, {PAIR}, UNIQUE (post_id, user_id))").set_up(bare)
    bare.cli("check")
    bare.sql("INSERT INTO post_like (post_id, user_id) VALUES (3, 3)")
    assert bare.sql("SELECT id FROM post_like") == [(1,)]


@pytest.mark.parametrize(
    "lock", ["SELECT * FROM post_like FOR UPDATE", "LOCK TABLES post_like READ"]
)
def test_the_trial_gives_way_to_a_lock(rig, lock):
    rig.store_likes(1, [2])
    rig.sql("START TRANSACTION")
    rig.sql(lock)
    assert "trial" not in rig.cli("check")


def test_no_trial_fires_a_trigger_even_one_that_the_user_cannot_see(rig):
    rig.sql("CREATE TABLE audit (n INT) ENGINE=MyISAM")
    for table, verb in (("post_like", "INSERT"), ("post", "UPDATE")):
        action = "FOR EACH ROW INSERT INTO audit VALUES (1)"
        rig.sql(f"CREATE TRIGGER on_{verb} BEFORE {verb} ON {table} {action}")
    grant_only(rig, GRANTS)
    rig.cli("check")
    assert rig.sql("SELECT * FROM audit") == []


def test_a_constraint_that_refuses_only_some_pairs_is_no_problem(rig):
    rig.sql("ALTER TABLE follow ADD CHECK (entity_type <> 3 OR entity_id > user_id)")
    rig.insert("follow (entity_type, entity_id, user_id)", [(1, 1, 1)])
    assert re.search("^warning: .* the made-up ids", rig.cli("check"), re.M)
    rig.insert("follow (entity_type, entity_id, user_id)", [(3, 9, 5)])
    assert "trial" not in rig.cli("check")


def test_a_view_in_place_of_the_pairs_table_is_named(rig):
    rig.sql("RENAME TABLE post_like TO real_like")
    rig.sql("CREATE VIEW post_like AS SELECT * FROM real_like")
    assert "post_like is a view, but likesync must write" in rig.run("check", code=None).stdout
    assert "name the table behind it" in rig.stderr_of("run", "--drain", code=2)


@pytest.mark.parametrize("counter", ['counter = "like_count";', ""])
@pytest.mark.parametrize("collation", ["utf8mb4_general_ci", "latin1_bin"])
def test_ids_with_two_collations_work(bare, collation, counter):
    Shape(
        f"post_like (post_id VARCHAR(9) COLLATE {collation}, user_id INT, created_at DATETIME(3))",
        post_table="post (id VARCHAR(9) COLLATE utf8mb4_unicode_ci PRIMARY KEY, user_id INT,"
        " like_count INT DEFAULT 0)",
        targets=f'table = "post"; author = "user_id"; {counter}',
    ).set_up(bare)
    bare.config.write_text(bare.config.read_text() + 'received = { key = "like:user:{user}"; };')
    bare.start()
    bare.send([event("like", "post", 5, 7)])
    bare.wait()
    assert bare.call("received", 1005) == 1
    bare.sql("UPDATE post SET like_count = 3 WHERE id = '6'")
    assert bare.json("reconcile", "--fix")["fixed"] == (1 if counter else 0)


def with_foreign_key(key):
    columns = "post_id INT, user_id INT, created_at DATETIME(3), referrer INT"
    table = f"post_like ({columns}, UNIQUE (post_id, user_id), FOREIGN KEY {key})"
    return Shape(table, before=MEMBERS)


@pytest.mark.parametrize("rule", ["CASCADE", "SET NULL"])
def test_a_foreign_key_that_removes_likes_gets_a_warning_with_two_remedies(bare, rule):
    with_foreign_key(f"(user_id) REFERENCES member (id) ON DELETE {rule}").set_up(bare)
    grant_only(bare, [grant for grant in GRANTS if "comment" not in grant[1]])
    assert f"on `user_id` with ON DELETE {rule}, so deleting a row of `member`" in bare.cli("check")
    bare.start()
    bare.send(event("like", "post", 1, user) for user in (7, 8))
    bare.cli("forget", "user", 7)
    bare.sql("DELETE FROM member WHERE id = 7")
    assert bare.call("likes", "post", 7, 1) == [[0, 1]]
    bare.sql("DELETE FROM member WHERE id = 8")
    bare.cli("reconcile", "--fix")
    assert bare.call("likes", "post", 8, 1) == [[0, 0]]


@pytest.mark.parametrize(
    "key, warns",
    [
        ("(post_id) REFERENCES post (id) ON DELETE CASCADE", False),
        ("(user_id) REFERENCES member (id) ON UPDATE CASCADE", False),
        ("(referrer) REFERENCES member (id) ON DELETE SET NULL", False),
        ("(referrer) REFERENCES member (id) ON DELETE CASCADE", True),
    ],
)
def test_only_a_foreign_key_that_leaves_a_count_wrong_gets_a_warning(bare, key, warns):
    with_foreign_key(key).set_up(bare)
    assert ("foreign key" in bare.cli("check")) == warns


def test_a_foreign_key_that_refuses_a_constant_is_found(bare):
    shape = with_foreign_key("(referrer) REFERENCES member (id)")
    replace(shape, pairs=TIMED + " insert = { referrer = 9; };").set_up(bare)
    assert "gets referrer = 9, which its foreign key refuses" in bare.run("check", code=1).stdout
    bare.sql("INSERT INTO member VALUES (9)")
    assert "foreign key" not in bare.cli("check")
    grant_only(bare, [grant for grant in GRANTS if "comment" not in grant[1]])
    assert "refuses unless a parent row has it" in bare.cli("check")
    assert_stores_a_like(bare)
    assert "foreign key" not in bare.cli("check")


@pytest.mark.parametrize("rule, dead", [("RESTRICT", 1), ("CASCADE", 0)])
def test_a_foreign_key_that_blocks_an_unlike_gets_a_warning(bare, rule, dead):
    notices = f"notice (cause INT, FOREIGN KEY (cause) REFERENCES post_like (id) ON DELETE {rule})"
    Shape(f"post_like ({SURROGATE}, {PAIR})", after=(f"CREATE TABLE {notices}",)).set_up(bare)
    assert bare.cli("check").count("table notice has a foreign key on `cause`") == dead
    assert_stores_a_like(bare)
    bare.sql("INSERT INTO notice SELECT id FROM post_like")
    bare.send([event("unlike", "post", 5, 7)])
    bare.drain()
    assert bare.status("dead") == dead


@pytest.mark.parametrize(
    "wrong, condition, stray, right",
    [
        ("where = { kind = 2; };", "`kind` = 2", "kind = 1", "where = { kind = 1; };"),
        (
            'status = { column = "state"; on = 1; off = 6; };',
            "`state` = 1",
            "state = 5",
            'status = { column = "state"; on = 5; off = 6; };',
        ),
        (
            'where = { kind = 1; }; status = { column = "state"; on = 5; off = 0; };',
            "`kind` = 1 AND `state` = 0",
            "kind = 1, state = 6",
            'where = { kind = 1; }; status = { column = "state"; on = 5; off = 6; };',
        ),
        ('status = { column = "undone"; };', "`undone` IS NULL", 'undone = "1970', ""),
    ],
)
def test_a_constant_that_no_row_has_is_named(bare, wrong, condition, stray, right):
    shape = Shape(f"post_like ({PAIR}, kind INT, state INT, undone DATETIME)", TIMED + wrong)
    shape.set_up(bare)
    assert "found no row" not in bare.cli("check")
    bare.insert("post_like", [(1, state, None, 1, state, "1970-01-01") for state in (5, 6)])
    assert f"no row of table post_like with {condition}, but one with {stray}" in bare.cli("check")
    bare.configure(replace(shape, pairs=TIMED + right).settings())
    assert "found no row" not in bare.cli("check")


def test_a_new_relation_in_a_shared_table_gets_no_warning(rig):
    rig.sql("INSERT INTO follow (user_id, entity_type, entity_id) VALUES (1, 3, 2)")
    assert "found no row" not in rig.cli("check")
