"""Shows the newest rows in MySQL, without the columns of tickets and password hashes."""
from collections.abc import Callable
from typing import Any

TABLES = {  # the columns, and the order
    "post_like": ("post_id, user_id", "created_at"),
    "post": ("id, like_count", "id"),
    "comment_like": ("comment_id, user_id", "created_at"),
    "comment": ("id, like_count", "id"),
    "follow": ("entity_id, user_id", "created_at"),
    "login_ticket": ("user_id, status", "expired"),
}


def describe(sql: Callable[[str], list[tuple[Any, ...]]]) -> list[dict[str, object]]:
    return [
        {
            "name": name,
            "columns": columns.split(", "),
            "total": sql(f"SELECT COUNT(*) FROM {name}")[0][0],
            "rows": sql(f"SELECT {columns} FROM {name} ORDER BY {order} DESC, 1, 2 LIMIT 5"),
        }
        for name, (columns, order) in TABLES.items()
    ]
