import os
import time

import pytest

# In a test, a bug must not be caught by the guard that spares a user's other connections. Subprocesses inherit this.
os.environ["CEDARSCOPE_DEBUG"] = "1"
# Reports show the reader's zone, which must not be that of whoever runs the tests.
os.environ["TZ"] = "UTC"
time.tzset()


@pytest.fixture
def set_zone():
    """A function that sets TZ until the test ends."""

    def set_to(name):
        os.environ["TZ"] = name
        time.tzset()

    yield set_to
    set_to("UTC")
