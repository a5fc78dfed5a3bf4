"""Identifies the user of a request. `g.user` is their id, or None."""
import redis
from flask import abort, g, request
from likesync import Cold

from .services import likesync

COOKIE = "forum_ticket"


def identify() -> None:
    g.user, g.unverified = None, False
    ticket = request.cookies.get(COOKIE)
    if not ticket or request.endpoint == "static":
        return
    try:
        if found := likesync().ticket_lookup(ticket):
            g.user = int(found[0])
    except (Cold, redis.RedisError):
        # The ticket may still be valid, so keep the cookie for the next request.
        g.unverified = g.incomplete = True


def required() -> int:
    if g.unverified:
        abort(503, "Your login cannot be checked just now, so nothing was changed.")
    if g.user is None:
        abort(403, "Log in to do that.")
    return int(g.user)
