from dataclasses import replace

import numpy as np
import pytest

from flopcal.errors import InputError
from flopcal.kernels.kernel import COMPLEX, REAL, Inputs, Kernel, Sizes

SIZES = Sizes.of("n", [4, 8, 16], quick=[4, 16], held_out=[8, 5, 6, 7], candidates=[5, 16, 30])
KERNEL = Kernel("mine", lambda inputs, n: inputs.array(n).copy, SIZES)


def test_no_held_out_size_is_ever_fitted_on():
    assert (SIZES.held_out, SIZES.candidates, SIZES.typical) == (((5,), (6,), (7,)), ((30,),), (16,))


def test_the_inputs_follow_from_the_seed():
    first, again, other = (KERNEL.prepare("float32", 9, seed)() for seed in (1, 1, 2))
    assert first.dtype == "float32"
    assert first.tolist() == again.tolist() != other.tolist()


def test_a_value_range_can_be_overridden():
    values = replace(KERNEL, values=(100, 101)).prepare("complex128", 50)()
    assert all(100 <= part.min() < part.max() <= 101 for part in (values.real, values.imag))


def test_a_minor_dtype_gets_less():
    kernel = replace(KERNEL, minor_dtypes=("float32",))
    assert [len(kernel.grid(dtype, quick=quick)) for dtype in REAL for quick in (False, True)] == [2, 0, 3, 2]
    assert kernel.held_out("float32", quick=True) == ()


@pytest.mark.parametrize("dtype", REAL + COMPLEX)
@pytest.mark.parametrize("n", [1, 2, 40])
def test_matrices_are_well_conditioned(dtype, n):
    inputs = Inputs(np.random.default_rng(n), dtype)
    definite = inputs.positive_definite(n)
    assert max(np.linalg.cond(inputs.invertible(n)), np.linalg.cond(definite)) < 100
    assert np.array_equal(definite, definite.conj().T)
    assert np.linalg.eigvalsh(definite).min() > 0


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Sizes.of("n", []), "is empty"),
        (lambda: Sizes.of("m n", [4]), "for each of m, n"),
        (lambda: Sizes.of("n", [0]), "positive whole number"),
        (lambda: Sizes.of("n", [2.5]), "positive whole number"),
        (lambda: replace(KERNEL, name=""), "needs a name"),
        (lambda: replace(KERNEL, build=None), "not a function"),
        (lambda: replace(KERNEL, sizes=[4, 8]), "Sizes.of"),
        (lambda: replace(KERNEL, dtypes=("int32",)), "floating-point dtypes"),
        (lambda: replace(KERNEL, dtypes="float32"), "floating-point dtypes"),
        (lambda: replace(KERNEL, values=(2, 1)), "range of values"),
        (lambda: replace(KERNEL, values=(1,)), "range of values"),
        (
            lambda: replace(KERNEL, build=lambda inputs, n: inputs.array(n)).prepare("float64", 4),
            "must return",
        ),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(InputError, match=message):
        make()
