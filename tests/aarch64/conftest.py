import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def emulator():
    """The folder that emulator.sh has set up."""
    if "FLOPCAL_EMULATOR" not in os.environ:
        pytest.skip("needs the emulator that `make test-aarch64` sets up")
    return Path(os.environ["FLOPCAL_EMULATOR"])
