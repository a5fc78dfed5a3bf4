"""The check that the C, Python and Node examples share. All three print the same lines."""
import pytest
from harness.library import output


TOUR = """liked post 65
post 65: likes=3 mine=1
post 66: likes=1 mine=0
user 34 follows user 9
user 7 follows user 9
"""


@pytest.fixture
def tour(rig):
    """Runs an example on a cold cache, and checks what it prints and what it leaves in MySQL."""

    def run(*command):
        rig.store_likes(65, [1, 2])
        rig.store_likes(66, [1])
        rig.insert("follow (user_id, entity_type, entity_id, created_at)", [(7, 3, 9, "2020-1-1")])
        rig.start()
        assert output(*command) == TOUR
        rig.wait()
        rig.assert_likes({(65, 1), (65, 2), (65, 34), (66, 1)})
        assert rig.value("SELECT COUNT(*) FROM follow") == 2

    return run
