"""What the pages' forms and links send."""
from typing import NamedTuple

from flask import abort, redirect, request
from werkzeug import Response


class Pager(NamedTuple):
    number: int
    size: int

    @property
    def offset(self) -> int:
        return (self.number - 1) * self.size


def pager(size: int) -> Pager:
    number = request.args.get("page", 1, type=int)
    if not 1 <= number <= 10_000:
        abort(404)
    return Pager(number, size)


def text(field: str, limit: int) -> str:
    # A browser counts a line break as one character, and sends two.
    value = request.form.get(field, "").replace("\r\n", "\n").strip()
    if not 0 < len(value) <= limit:
        abort(400, f"The {field} needs 1 to {limit} characters.")
    return value


def back(anchor: str) -> Response:
    """Returns to the button that was pressed."""
    page = request.referrer or ""
    return redirect(f"{page if page.startswith(request.host_url) else '/'}#{anchor}", 303)
