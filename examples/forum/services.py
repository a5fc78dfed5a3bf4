"""The running application's two back ends."""
from typing import cast

from flask import current_app
from likesync import Likesync

from .store import Store


def likesync() -> Likesync:
    return cast(Likesync, current_app.extensions["likesync"])


def store() -> Store:
    return cast(Store, current_app.extensions["store"])
