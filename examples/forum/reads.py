"""Optional reads from likesync. If a value is not cached in time, they set `g.incomplete`."""
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import redis
from flask import g
from likesync import Cold, State

from .services import likesync

T = TypeVar("T")


def attempt(read: Callable[[], T]) -> T | None:
    try:
        return read()
    except (Cold, redis.RedisError):
        g.incomplete = True
        return None


def states(
    read: Callable[[str, int | None, Sequence[int]], list[State]], type: str, ids: Sequence[int]
) -> dict[int, State]:
    """`read` is Likesync's `likes` or `follows`."""
    if not ids:
        return {}
    found = attempt(lambda: read(type, g.user, ids)) or [State(None, None)] * len(ids)
    if any(None in state for state in found):
        g.incomplete = True
    return dict(zip(ids, found))


def names(users: Iterable[int]) -> dict[int, str]:
    """Fetches a page's user names, and the viewer's, in one call. Omits unknown users."""
    ids = list({*users, g.user} - {None})
    if not ids:
        return {}
    found = {}
    for id, row in zip(ids, attempt(lambda: likesync().rows("user", ids)) or [None] * len(ids)):
        if row is None:
            g.incomplete = True
            found[id] = f"user {id}"
        elif name := row.get("name"):
            found[id] = name.decode()
    return found
