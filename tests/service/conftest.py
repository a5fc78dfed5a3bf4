"""The fixture that the tests of the daemon's HTTP pages share."""
import pytest
from harness.servers import free_port


@pytest.fixture
def port(bare):
    port = free_port()
    bare.set_up()
    bare.configure(f"metrics = {{ port = {port}; }};", redis='timeout = "500ms";')
    return port
