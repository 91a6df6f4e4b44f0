"""The real PMU, wherever there is one."""

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import flopcal
from flopcal.harness import perf
from flopcal.harness.selftest.loops import peak_loop
from tests.harness.perf.exact import older_thread, on_new_thread

pytestmark = pytest.mark.pmu


@pytest.fixture
def findings():
    found = perf.examined()
    if found.self_test is None:
        pytest.skip(str(found.obstacle))
    return found


@pytest.fixture
def about(findings):
    """Speculative events also count work that a mispredicted branch throws away."""
    if findings.backend is None:
        pytest.skip(str(findings.obstacle))
    return lambda flops: pytest.approx(flops, rel=0.1 if findings.events.speculative else 0.005, abs=500)


def on_hardware(step):
    return flopcal.measure(step, backend="perf", repeatable=True, warmup=1)


def test_the_pmu_passes_its_self_test(findings):
    assert findings.self_test.failure is None
    assert not findings.backend.rule.name.startswith("simulated")


def test_an_empty_step_measures_nothing(about):
    assert on_hardware(lambda: None).flops == about(0)


def test_older_and_newer_threads_are_counted(about):
    loop = peak_loop("float64")
    with older_thread() as on_older:
        measured = on_hardware(
            lambda: (loop.run(10**5), on_older(loop.run, 10**6), on_new_thread(loop.run, 10**6))
        )
    assert measured.flops == about(2_100_000 * loop.flops)


def test_a_matrix_product_measures_the_same_on_two_blas_threads(about):
    matrix = np.random.default_rng(0).standard_normal((512, 512))
    other = matrix.copy()
    with threadpool_limits(1):
        alone = on_hardware(lambda: matrix @ other).flops
    with threadpool_limits(2):
        assert on_hardware(lambda: matrix @ other).flops == about(alone)
    assert alone == pytest.approx(2 * 512**3, rel=0.1)


@pytest.mark.parametrize("operation", [np.exp, np.sum, np.max, np.linalg.inv, np.linalg.svd, np.fft.fft])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_trace_counter_agrees_under_the_pmus_rule(about, operation, dtype):
    matrix = np.random.default_rng(0).standard_normal((256, 256)).astype(dtype)
    with threadpool_limits(1):
        measured = on_hardware(lambda: operation(matrix))
        traced = flopcal.measure(lambda: operation(matrix), backend="trace", rule=measured.rule)
    assert measured.flops == about(traced.flops)
