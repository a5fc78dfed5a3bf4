"""Tables for likes on posts, each with traits that real projects have."""
from dataclasses import dataclass
from typing import Callable

from harness.deployment import author_of


def epoch_ms(column):
    return f"TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {column}) DIV 1000"


EPOCH_MS = epoch_ms("created_at")
POST = "post (id INT PRIMARY KEY, user_id INT, like_count INT NOT NULL DEFAULT 0, KEY (user_id))"
PAIR = "post_id INT NOT NULL, user_id INT NOT NULL, created_at DATETIME(3)"
KEYED = "PRIMARY KEY (post_id, user_id)"
SURROGATE = "id INT AUTO_INCREMENT PRIMARY KEY"
COLUMNS = 'table = "post_like"; target = "post_id"; user = "user_id";'
TIMED = COLUMNS + ' time = "created_at";'
ALL = f"SELECT post_id, user_id, {EPOCH_MS} FROM post_like"
VIEWS = {
    "flags": 'count = { key = "POSTID:{id}"; }; flag = { key = "POST_USERID:{id}-{user}"; };',
    "sets": 'by_target = { key = "like:entity:{code}:{id}"; };',
}
FOLLOWS = """{ verb = "follow"; type = "user";
  pairs = { table = "follow"; target = "entity_id"; user = "user_id"; time = "created_at";
            where = { entity_type = 3; }; };
  by_target = { key = "follower:{code}:{id}"; sorted = true; };
  by_user = { key = "followee:{user}:{code}"; sorted = true; }; }"""


@dataclass(frozen=True)
class Shape:
    """The defaults read likesync's own default tables."""

    like_table: str = f"post_like ({PAIR}, {KEYED})"
    pairs: str = TIMED
    likes: str = ALL  # target, user and epoch ms of the active pairs
    post_table: str = POST
    targets: str = 'table = "post"; counter = "like_count"; author = "user_id";'
    posts: str = "post (id, user_id)"  # where a post and its author are inserted
    counters: str = "SELECT id, like_count FROM post"
    before: tuple = ()  # statements for before the like table is made,
    after: tuple = ()  # and for once the posts are there
    untouched: str = ""  # a query whose answer must not change
    always: str = ""  # a query that must find nothing
    step_ms: int = 1  # 0 if no time is stored
    server_zone: str = "SYSTEM"
    post: Callable = str
    user: Callable = str

    def stored(self, at):
        return self.step_ms and at - at % self.step_ms

    def settings(self, layout="flags"):
        return (
            f'relations = ( {{ verb = "like"; type = "post"; pairs = {{ {self.pairs} }};'
            f" targets = {{ {self.targets} }}; {VIEWS[layout]} }}, {FOLLOWS} );"
        )

    def set_up(self, rig, layout="flags"):
        tables = [f"CREATE TABLE {table}" for table in (self.post_table, self.like_table)]
        for statement in (*self.before, *tables):
            rig.sql(statement)
        rig.insert(self.posts, [(self.post(n), self.user(author_of(n))) for n in range(1, 11)])
        for statement in self.after:
            rig.sql(statement)
        rig.configure(self.settings(layout))
        rig.cli("init")


def with_status(column, setting, is_active, **more):
    return Shape(
        f"post_like ({SURROGATE}, {PAIR}, {column}, UNIQUE (post_id, user_id))",
        f"{TIMED} status = {{ {setting} }};",
        f"{ALL} WHERE {is_active}",
        **more,
    )


def with_time(column, settings, as_ms, **more):
    return Shape(
        f"post_like (post_id INT, user_id INT, created_at {column}, {KEYED})",
        f"{TIMED} {settings}",
        f"SELECT post_id, user_id, {as_ms} FROM post_like",
        **more,
    )


def rows(*values, into="post_like (post_id, user_id, created_at)"):
    return f"INSERT INTO {into} VALUES " + ", ".join(values)


def trigger(moment, change):
    row = "NEW" if moment == "INSERT" else "OLD"
    return (
        f"CREATE TRIGGER on_{moment} AFTER {moment} ON post_like FOR EACH ROW"
        f" UPDATE post SET like_count = like_count {change} WHERE id = {row}.post_id"
    )


OLD, OLDER = "'2001-01-01'", "'2000-01-01'"
FIRST = f"SELECT post_id, user_id, MIN({EPOCH_MS}) FROM post_like"
SHAPES = {
    "surrogate id": Shape(f"post_like ({SURROGATE}, {PAIR}, UNIQUE (user_id, post_id))"),
    "duplicates and nullable columns": Shape(
        f"post_like ({SURROGATE}, post_id INT, user_id INT, created_at DATETIME(3), KEY (post_id))",
        likes=f"{FIRST} WHERE post_id + user_id GROUP BY 1, 2",
        after=(
            rows(f"(1, 1, {OLD})", f"(1, 1, {OLDER})", f"(2, 2, {OLD})", f"(2, 2, {OLD})"),
            rows(f"(1, NULL, {OLD})", f"(NULL, 1, {OLD})"),
            "UPDATE post SET like_count = 1 WHERE id < 3",
        ),
        untouched="SELECT * FROM post_like WHERE post_id IS NULL OR user_id IS NULL",
        always=f"SELECT 1 FROM post_like WHERE created_at <> {OLD} AND created_at <> {OLDER}"
        " GROUP BY post_id, user_id HAVING COUNT(*) > 1",
    ),
    "no key at all": Shape(f"post_like ({PAIR})", likes=ALL),
    "status": with_status("status TINYINT DEFAULT 1", 'column = "status";', "status = 1"),
    "cancel": with_status(
        "cancel TINYINT",
        'column = "cancel"; on = 0;',
        "cancel IS NOT TRUE",
        after=(rows(f"(1, 1, {OLD})"), "UPDATE post SET like_count = 1 WHERE id = 1"),
    ),
    "bit": with_status("liked BIT(1) NOT NULL", 'column = "liked";', "liked = 1"),
    "enum": with_status(
        "state ENUM('on', 'off')", 'column = "state"; on = "on"; off = "off";', "state = 'on'"
    ),
    "deleted_at": with_status("gone DATETIME", 'column = "gone";', "gone IS NULL"),
    "status with duplicates": Shape(
        f"post_like ({SURROGATE}, {PAIR}, status INT DEFAULT 0)",
        TIMED + ' status = { column = "status"; };',
        f"{ALL} WHERE status = 1",
        after=(rows(*[f"({post}, {user}, {OLD})" for post in (1, 2) for user in (1, 2, 1, 2)]),),
        always="SELECT 1 FROM post_like WHERE status GROUP BY post_id, user_id HAVING COUNT(*) > 1",
    ),
    "row shared with bookmarks": with_status(
        "praise TINYINT NOT NULL DEFAULT 0, bookmark TINYINT NOT NULL DEFAULT 0",
        'column = "praise"; on = 1; off = 2;',
        "praise = 1",
        after=(
            rows("(1, 1, 1), (1, 2, 2), (2, 1, 1)", into="post_like (post_id, user_id, bookmark)"),
        ),
        untouched="SELECT id, post_id, user_id, bookmark FROM post_like WHERE bookmark ORDER BY id",
    ),
    "type column and required columns": Shape(
        f"post_like ({SURROGATE}, kind VARCHAR(9), {PAIR}, source INT NOT NULL,"
        " updated_at DATETIME NOT NULL, UNIQUE (user_id, kind, post_id))",
        TIMED + ' where = { kind = "it\'s"; }; insert = { source = 7; };',
        f"{ALL} WHERE kind = 'it''s' AND source = 7",
        after=(f"INSERT INTO post_like VALUES (1, 'video', 1, 1, {OLD}, 1, {OLD})",),
        untouched="SELECT * FROM post_like WHERE kind = 'video'",
    ),
    "no counter": Shape(
        post_table="post (id INT PRIMARY KEY, user_id VARCHAR(45), KEY (user_id))",
        targets='table = "post"; author = "user_id";',
        counters="",
    ),
    "triggers": Shape(after=(trigger("INSERT", "+ 1"), trigger("DELETE", "- 1"))),
    "half a trigger": Shape(after=(trigger("INSERT", "+ 1"),)),
    "nullable unsigned counter and edit time": Shape(
        post_table="post (id INT PRIMARY KEY, user_id INT, like_count INT UNSIGNED, edited_at"
        " TIMESTAMP(6) DEFAULT CURRENT_TIMESTAMP(6) ON UPDATE CURRENT_TIMESTAMP(6))",
        untouched="SELECT id, edited_at FROM post",
    ),
    "foreign keys": Shape(
        f"post_like ({PAIR}, {KEYED}, FOREIGN KEY (post_id) REFERENCES post (id),"
        " FOREIGN KEY (user_id) REFERENCES user (id))",
        before=(
            "CREATE TABLE user (id INT PRIMARY KEY)",
            rows(*[f"({n})" for n in range(600)], into="user"),
        ),
    ),
    "string ids": Shape(
        "post_like (id CHAR(32) PRIMARY KEY, post_id VARCHAR(20), user_id VARCHAR(20),"
        " created_at DATETIME(3), KEY (post_id))",
        post_table=POST.replace("id INT", "id VARCHAR(20)"),
        post=lambda n: f"0{n}e1\\",
        user=lambda n: f"u%{n}",
    ),
    "snowflake ids": Shape(
        f"post_like (id BIGINT PRIMARY KEY, {PAIR.replace('INT', 'BIGINT')})",
        post_table=POST.replace("id INT", "id BIGINT"),
        post=lambda n: str(2**62 + n),
        user=lambda n: str(2**63 - 2000 + n),
    ),
    "camelCase and reserved words": Shape(
        "`like` (postId INT, `user` INT, `when` DATETIME(3), PRIMARY KEY (postId, `user`))",
        'table = "like"; target = "postid"; user = "user"; time = "when";',
        f"SELECT postId, `user`, {epoch_ms('`when`')} FROM `like`",
        "`order` (`key` INT PRIMARY KEY, `by` INT, likeCount INT DEFAULT 0)",
        'table = "order"; id = "key"; counter = "likeCount"; author = "by";',
        "`order` (`key`, `by`)",
        "SELECT `key`, likeCount FROM `order`",
    ),
    "no time": Shape(
        f"post_like (post_id INT, user_id INT, {KEYED})",
        COLUMNS,
        "SELECT post_id, user_id, 0 FROM post_like",
        step_ms=0,
    ),
    "DATETIME in UTC": with_time("DATETIME", "", EPOCH_MS, step_ms=1000, server_zone="-03:30"),
    "DATETIME in a zone": with_time(
        "DATETIME(6)", 'time_zone = "+08:00";', f"{EPOCH_MS} - 28800000", server_zone="+02:00"
    ),
    "TIMESTAMP": with_time(
        "TIMESTAMP(3) NULL", "", "UNIX_TIMESTAMP(created_at) * 1000", server_zone="+05:45"
    ),
    "epoch seconds": with_time("INT", "", "created_at * 1000", step_ms=1000, server_zone="+08:00"),
    "epoch milliseconds": with_time("BIGINT", 'time_unit = "ms";', "created_at"),
}
