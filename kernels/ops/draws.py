"""Kernels for random draws. No convention prices them, but programs make many, and a profile can."""

from collections.abc import Callable
from typing import Any

import numpy as np

from flopcal.kernels.kernel import REAL, Inputs, Kernel, Sizes, Work

# Rejection sampling varies from draw to draw, so the sizes are large.
_SIZES = Sizes.of("n", [11_000, 17_000, 23_000, 40_000], held_out=[30_000])
_IN_EITHER_PRECISION = ("random", "standard_normal", "standard_exponential")
_OF_BOTH = (*_IN_EITHER_PRECISION, "uniform", "normal", "exponential", "lognormal")


def _kernel(kind: str, source: Callable[[int], Any], name: str) -> Kernel:
    takes_dtype = kind == "Generator" and name in _IN_EITHER_PRECISION

    def build(inputs: Inputs, n: int) -> Work:
        seed = int(inputs.rng.integers(2**32))
        if name in ("rand", "randn"):
            return lambda: getattr(source(seed), name)(n)
        options = {"dtype": inputs.dtype} if takes_dtype else {}
        return lambda: getattr(source(seed), name)(size=n, **options)

    return Kernel(
        f"random.{kind}.{name}", build, _SIZES, REAL if takes_dtype else ("float64",), family="random"
    )


KERNELS = [
    *(_kernel("Generator", np.random.default_rng, name) for name in _OF_BOTH),
    *(
        _kernel("RandomState", np.random.RandomState, name)
        for name in (*_OF_BOTH, "rand", "randn", "random_sample")
    ),
]
