"""Kernels for fast Fourier transforms."""

import math
import random
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from flopcal.kernels.kernel import COMPLEX, REAL, Inputs, Kernel, Size, Sizes, Work
from flopcal.kernels.ops.grids import with_studies

_RADICES = (2, 2, 2, 2, 2, 2, 3, 3, 3, 5, 5, 7, 11, 13, 17, 23)
_ROWS = (2, 2, 3, 4, 4, 5, 7, 8)


def _lengths(count: int, seed: str) -> list[int]:
    """Products of small primes, which programs prefer, among arbitrary lengths."""
    rng = random.Random(seed)
    lengths: dict[int, None] = {}
    while len(lengths) < count:
        if rng.random() < 0.7:
            length = math.prod(
                _RADICES[int(rng.random() * len(_RADICES))] for _ in range(1 + int(rng.random() * 7))
            )
        else:
            length = int(3000 ** rng.random())
        if length <= 6000:
            lengths[length] = None
    return list(lengths)


def _stacks(lengths: list[int]) -> list[Size]:
    return [(_ROWS[at % len(_ROWS)], length) for at, length in enumerate(lengths)]


_POWERS = [2**power for power in range(15)]
_ONE, _MANY = _lengths(150, "one row"), _lengths(130, "many rows")
LENGTHS = Sizes.of(
    "n",
    [*_POWERS, *_ONE[:130], 2**16, 100_000, 20_011],
    quick=[*_POWERS, *_ONE[:65]],
    held_out=_ONE[-8:],
    candidates=_ONE,
    typical=4096,
)
STACKS = Sizes.of(
    "rows n",
    _stacks([*_POWERS[:12], *_MANY[:120]]),
    quick=_stacks([*_POWERS[:12], *_MANY[:50]]),
    held_out=_stacks(_MANY[-6:]),
)


def transform(function: Callable[..., Any], inputs: Inputs, *shape: int) -> Work:
    return partial(function, inputs.array(*shape))


def inverse_real(function: Callable[..., Any], inputs: Inputs, *shape: int) -> Work:
    return partial(function, inputs.array(*shape[:-1], shape[-1] // 2 + 1), shape[-1])


def _scalings(build: Callable[..., Work], inputs: Inputs, rows: int, n: int) -> Work:
    """Scaling costs a product per point, and in single precision it decides which loop runs."""
    norm = ("backward", "ortho", "forward")[int(inputs.rng.integers(3))]
    work: Any = build(inputs, rows, n)
    return partial(work, norm=norm)


def _kernel(name: str, build: Callable[..., Work], dtypes: tuple[str, ...]) -> Kernel:
    kernel = Kernel(name, build, LENGTHS, dtypes, family="fft", minor_dtypes=dtypes[:1])
    return with_studies(kernel, [("rows", partial(_scalings, build), STACKS)])


KERNELS = [
    _kernel("fft", partial(transform, np.fft.fft), COMPLEX),
    _kernel("ifft", partial(transform, np.fft.ifft), COMPLEX),
    _kernel("rfft", partial(transform, np.fft.rfft), REAL),
    _kernel("irfft", partial(inverse_real, np.fft.irfft), COMPLEX),
]
