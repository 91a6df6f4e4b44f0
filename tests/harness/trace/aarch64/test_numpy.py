"""The public interface on NumPy's aarch64 kernels."""

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import flopcal

# qemu raises false floating-point flags in SME code, with or without the counter.
pytestmark = pytest.mark.filterwarnings("ignore:.*encountered in matmul:RuntimeWarning")


def matrices(size, dtype="float64"):
    return np.random.default_rng(0).standard_normal((2, size, size)).astype(dtype)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("threads", [1, 2])
def test_a_product_is_exact_and_counted_whole(dtype, threads):
    left, right = matrices(128, dtype)
    with threadpool_limits(threads):
        native = left @ right
        measurement = flopcal.measure(lambda: left @ right, backend="trace")
    assert np.array_equal(measurement.value, native)
    assert measurement.caveats == ()
    assert 2 * 128**3 <= measurement.flops <= 2 * 128**3 + 4 * 128**2


def test_a_decomposition_gives_the_native_bits():
    matrix = matrices(24)[0]
    measured = flopcal.measure(lambda: np.linalg.svd(matrix), backend="trace").value
    assert all(map(np.array_equal, measured, np.linalg.svd(matrix)))


def test_count_and_compare():
    left, right = matrices(32)

    def step():
        return (left @ right + right).sum()

    with flopcal.count() as counter:
        step()
    comparison = flopcal.compare(step, backend="trace")
    assert comparison.analytic == counter.flops == 2 * 32**3 + 32**2 + (32**2 - 1)
    assert comparison.measured == pytest.approx(counter.flops, rel=0.05)
    assert comparison.table(by="op").set_index("op").loc["add", "measured"] == 32**2
