"""Kernels for products of vectors and matrices."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from flopcal.kernels.kernel import COMPLEX, REAL, Array, Inputs, Kernel, Sizes, Work
from flopcal.kernels.ops.grids import fewer, in_turn, scattered, slow_only, with_studies

_SIDE = ((2, 8), (2, 40), (9, 70), (17, 200), (100, 3000))
_LONG = 30_000
_TINY = [(n, n, n) for n in (2, 3, 4, 5, 6, 8)]
_GEMM = scattered(
    "m k n",
    [_SIDE] * 3,
    count=480,
    quick=200,
    volume=5_000_000,
    always=[(256, 256, 256), *_TINY, (2000, 3, 3), (3, 3, 2000), (3, 2000, 3), (300, 700, 100)],
    seldom=[
        (_LONG, 3, 3),
        (3, 3, _LONG),
        (3, _LONG, 3),
        (_LONG * 5, 3, 3),
        (515, 900, 301),
        (1030, 200, 900),
    ],
)
_SYRK = scattered(
    "n k",
    [(*_SIDE[:-1], (2, 20)), _SIDE],
    count=200,
    quick=90,
    volume=60_000,
    always=[(128, 128), (2, 500), (3, 500), (3, 3), (301, 400)],
    seldom=[(3, _LONG), (700, 300), (1000, 3)],
)
_GEMV = scattered(
    "m k",
    [_SIDE] * 2,
    count=240,
    quick=110,
    volume=60_000,
    always=[(256, 256), *(size[:2] for size in _TINY), (2000, 3), (3, 2000)],
    seldom=[(_LONG, 3), (3, _LONG), (700, 900)],
)
_SHORT = [1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 12, 15, 16, 17, 22, 31, 32, 37, 50, 64, 83, 131, 1029]
_DOT = Sizes.of("n", [4096, *_SHORT, 10, 13, 24, 45, 63], quick=[4096, *_SHORT], held_out=[14, 27, 100, 777])
_WINDOWS = Sizes.of(
    "n k",
    [(4096, 64), *((3 * k + 40, k) for k in (*_SHORT, 10, 13, 14, 24, 45, 63))],
    quick=[(4096, 64), *((3 * k + 40, k) for k in (*_SHORT, 10))],
    held_out=[(500, 5), (300, 19), (2000, 101), (90, 40)],
    typical=(4096, 64),
)


def _matrix(inputs: Inputs, rows: int, columns: int, order: str) -> Array:
    return inputs.array(rows, columns) if order == "n" else inputs.array(columns, rows).T


def _gemm(function: Callable[..., Any], orders: str, inputs: Inputs, m: int, k: int, n: int) -> Work:
    return partial(function, _matrix(inputs, m, k, orders[0]), _matrix(inputs, k, n, orders[1]))


def _gemv(function: Callable[..., Any], order: str, inputs: Inputs, m: int, k: int) -> Work:
    return partial(function, _matrix(inputs, m, k, order), inputs.array(k))


def _syrk(function: Callable[..., Any], inputs: Inputs, n: int, k: int) -> Work:
    matrix = inputs.array(n, k)
    return partial(function, matrix, matrix.T)


def _vectors(function: Callable[..., Any], inputs: Inputs, *shape: int) -> Work:
    return partial(function, inputs.array(*shape), inputs.array(*shape))


def _dot_layouts(inputs: Inputs, n: int) -> Work:
    vector, spaced = inputs.array(n), inputs.array(2 * n)[::2]
    return in_turn(
        partial(np.dot, vector, spaced),
        partial(np.matmul, vector, vector[::-1]),
        partial(np.matmul, inputs.array(2, 2 * n)[:, ::2], vector),
        partial(np.dot, vector, inputs.array(1)[0]),
    )


def _window(function: Callable[..., Any], mode: str, inputs: Inputs, n: int, k: int) -> Work:
    return partial(function, inputs.array(n), inputs.array(k), mode)


def _stacked(inputs: Inputs, m: int, k: int, n: int) -> Work:
    return partial(np.matmul, inputs.array(3, m, k), inputs.array(3, k, n))


def _outer(inputs: Inputs, m: int, n: int) -> Work:
    return partial(np.dot, inputs.array(m, 1), inputs.array(1, n))


_blas = partial(Kernel, dtypes=REAL + COMPLEX, family="blas", minor_dtypes=COMPLEX)
_FEW_GEMM, _FEW_GEMV = fewer(_GEMM, 8), fewer(_GEMV, 8)

KERNELS = [
    with_studies(
        _blas("matmul", partial(_gemm, np.matmul, "nn"), _GEMM),
        [
            ("nt", partial(_gemm, np.matmul, "nt"), _GEMM),
            ("tn", partial(_gemm, np.matmul, "tn"), _GEMM),
            ("tt", partial(_gemm, np.matmul, "tt"), slow_only(_GEMM)),
            ("stacked", _stacked, slow_only(_FEW_GEMM)),
        ],
    ),
    _blas("syrk", partial(_syrk, np.matmul), _SYRK),
    with_studies(
        _blas("gemv", partial(_gemv, np.matmul, "n"), _GEMV),
        [("columns", partial(_gemv, np.matmul, "t"), _GEMV)],
    ),
    with_studies(
        _blas("dot", partial(_vectors, np.dot), _DOT),
        [("layouts", _dot_layouts, _DOT), ("outer", _outer, slow_only(_GEMV))],
    ),
    _blas("dot.matrices", partial(_gemm, np.dot, "nn"), _FEW_GEMM),
    _blas("dot.syrk", partial(_syrk, np.dot), fewer(_SYRK, 8)),
    _blas("inner", lambda x, m, k, n: partial(np.inner, x.array(m, k), x.array(n, k)), _FEW_GEMM),
    _blas("vdot", partial(_vectors, np.vdot), fewer(_DOT, 6)),
    _blas("vecdot", partial(_vectors, np.vecdot), _FEW_GEMV),
    _blas("matvec", lambda x, m, k: _gemv(np.matvec, "n", x, m, k), _FEW_GEMV),
    _blas(
        "vecmat",
        lambda x, m, k: partial(np.vecmat, x.array(k), x.array(k, m)),
        fewer(_GEMV, 40, quick=1),
        minor_dtypes=(),
    ),
    with_studies(
        _blas("convolve", partial(_window, np.convolve, "valid"), _WINDOWS),
        [
            ("full", partial(_window, np.convolve, "full"), _WINDOWS),
            ("same", partial(_window, np.correlate, "same"), slow_only(_WINDOWS)),
        ],
    ),
]
