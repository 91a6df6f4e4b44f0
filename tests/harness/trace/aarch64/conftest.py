import ctypes
from pathlib import Path

import pytest

from tests.harness.trace.support import build

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def cases(tmp_path_factory):
    target = tmp_path_factory.mktemp("aarch64") / "cases.so"
    return ctypes.CDLL(str(build(target, HERE / "cases.S", HERE / "newer.c")))


@pytest.fixture(scope="session")
def vectors(tmp_path_factory):
    return ctypes.CDLL(str(build(tmp_path_factory.mktemp("aarch64") / "vectors.so", HERE / "vectors.S")))
