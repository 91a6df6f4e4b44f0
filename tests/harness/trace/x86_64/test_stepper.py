"""Exact agreement, on real NumPy calls, with single-stepping and iced-x86."""

import ctypes
from collections import Counter

import numpy as np
import pytest
from iced_x86 import Decoder
from threadpoolctl import threadpool_limits

from tests.harness.trace.support import HERE, build, measure
from tests.harness.trace.x86_64.oracle import work_of

_rng = np.random.default_rng(3)
VECTOR, MATRIX = _rng.uniform(0.1, 3, 37), _rng.standard_normal((5, 5))
SINGLE, LONG = VECTOR.astype("float32"), VECTOR.astype("longdouble")

CALLS = {
    "add": lambda: VECTOR + VECTOR,
    "sin": lambda: np.sin(VECTOR),
    "float32 exp and tanh": lambda: np.tanh(np.exp(SINGLE)),
    "power": lambda: VECTOR**2.5,
    "x87": lambda: np.sqrt(LONG * LONG + LONG) / LONG,
    "reductions": lambda: (VECTOR.sum(), SINGLE.max(), VECTOR.round()),
    "matmul": lambda: MATRIX @ MATRIX,
    "fft": lambda: np.fft.fft(VECTOR[:24]),
    "svd": lambda: np.linalg.svd(MATRIX[:3, :3]),
    "python": lambda: sum(step * 0.5 for step in range(9)),
}


@pytest.fixture(scope="module")
def stepper(tmp_path_factory):
    with threadpool_limits(1):
        yield ctypes.CDLL(build(tmp_path_factory.mktemp("trace") / "stepper.so", HERE / "x86_64/stepper.c"))


def stepped_mix(stepper, call):
    start, stop = stepper.start_stepping, stepper.stop_stepping
    start()
    call()
    stop()
    steps = ctypes.c_int.in_dll(stepper, "steps").value
    mix = Counter()
    for address, times in Counter((ctypes.c_uint64 * steps).in_dll(stepper, "addresses")).items():
        for operation, lanes in work_of(Decoder(64, ctypes.string_at(address, 15)).decode()).items():
            mix[operation] += lanes * times
    return mix


@pytest.mark.parametrize("name", CALLS)
def test_the_mix_is_what_single_stepping_finds(stepper, name):
    CALLS[name]()  # a first call may fill tables
    reading = measure(CALLS[name])
    assert reading.flops > 0
    assert reading.mix == stepped_mix(stepper, CALLS[name])
