"""Profiles, follows and display names."""
from flask import Blueprint, abort, g, redirect, render_template, url_for
from werkzeug import Response

from . import forms, reads, visitor
from .services import likesync, store

pages = Blueprint("people", __name__)


@pages.get("/user/<id:id>")
@pages.get("/user/<id:id>/<any(followees):tab>")
def profile(id: int, tab: str = "followers") -> str:
    pager = forms.pager(5)
    read = likesync().followers if tab == "followers" else likesync().followees
    page = reads.attempt(lambda: read("user", g.user, id, pager.offset, pager.size))
    members = {int(member.id): member.state for member in page.members} if page else {}
    names = reads.names([id, *members])
    if id not in names:
        abort(404)
    return render_template(
        "profile.html",
        id=id,
        tab=tab,
        pager=pager,
        page=page,
        members=members,
        names=names,
        received=reads.attempt(lambda: likesync().received(id)),
        followers=reads.states(likesync().follows, "user", [id])[id],
        followees=reads.attempt(lambda: likesync().followees("user", None, id, 0, 0).total),
    )


@pages.post("/user/<id:id>/<any(follow, unfollow):way>")
def follow(id: int, way: str) -> Response:
    user = visitor.required()
    if id == user:
        abort(400, "You cannot follow yourself.")
    if not store().has("user", id):
        abort(404)
    (likesync().follow if way == "follow" else likesync().unfollow)("user", id, user)
    return forms.back(f"user-{id}")


@pages.post("/name")
def rename() -> Response:
    user = visitor.required()
    store().rename(user, forms.text("name", 30))
    likesync().invalidate("user", user)  # After the commit, or a fill could read the old name.
    return redirect(url_for(".profile", id=user), 303)
