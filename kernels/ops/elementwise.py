"""Kernels for ufuncs."""

from collections.abc import Callable
from functools import partial

import numpy as np

from flopcal.kernels.kernel import COMPLEX, REAL, Inputs, Kernel, Sizes, Work

LENGTHS = Sizes.of(
    "n",
    [1, 2, 3, 4, 5, 7, 8, 9, 13, 16, 17, 23, 33, 70, 259, 1031, 4096],
    quick=[1, 3, 4, 7, 9, 17, 35, 259, 4096],
    held_out=[6, 50, 777, 3001],
    candidates=[10, 11, 12, 15, 20, 31, 47, 100, 515],
)


def _build(function: Callable[..., object], arity: int, inputs: Inputs, n: int) -> Work:
    return partial(function, *(inputs.array(n) for _ in range(arity)))


def _kernel(name: str, family: str, values: tuple[float, float], dtypes: tuple[str, ...] = REAL) -> Kernel:
    ufunc = getattr(np, name)
    return Kernel(name, partial(_build, ufunc, ufunc.nin), LENGTHS, dtypes, values, family, (name,))


KERNELS = [
    *(
        _kernel(name, "arithmetic", (0.5, 2), REAL + COMPLEX)
        for name in ("add", "subtract", "multiply", "divide")
    ),
    *(_kernel(name, "arithmetic", (0.5, 2)) for name in ("square", "sqrt", "reciprocal")),
    *(
        _kernel(name, "elementary", (-3, 3))
        for name in ("exp", "expm1", "sin", "cos", "tan", "tanh", "arctan")
    ),
    *(_kernel(name, "elementary", (-3, 3)) for name in ("sinh", "cosh", "arctan2", "hypot", "cbrt")),
    *(_kernel(name, "elementary", (0.1, 10)) for name in ("log", "log2", "log10", "log1p", "power")),
    *(_kernel(name, "elementary", (-0.95, 0.95)) for name in ("arcsin", "arccos")),
]
