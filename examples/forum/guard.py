"""Keeps other sites from reading the pages, framing them or pressing their buttons."""
from collections.abc import Collection

from flask import Flask, Response, abort, request

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none';"
    " form-action 'self'; frame-ancestors 'self'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # Back must not bring an old count, or a used captcha.
}


def protect(app: Flask, hosts: Collection[str]) -> None:
    @app.before_request
    def check_source() -> None:
        # DNS rebinding: a site that points its name at this address passes the origin check.
        if request.host.partition(":")[0] not in hosts:
            abort(403, "The forum is not served under that name.")
        if request.method == "POST" and request.origin != request.host_url.rstrip("/"):
            abort(403, "That form is not one of the forum's.")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response
