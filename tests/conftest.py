import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")
# A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public validation data, which is not part of the project."""
    folder = os.environ.get("EWASMI_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("EWASMI_DATA does not name the folder of public validation data")
    return Path(folder).resolve()
