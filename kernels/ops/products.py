"""Kernels for products of vectors and matrices."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from flopcal.kernels.kernel import COMPLEX, ORDERS, REAL, Inputs, Kernel, Sizes, Work
from flopcal.kernels.ops.grids import geometric, in_turn, near_typical, scattered, slow_only, with_studies

_SIDE = ((2, 8), (2, 40), (9, 70), (17, 200), (100, 3000))
_LONG = 30_000
_TINY = [(n, n, n) for n in (2, 3, 4, 5, 6, 8)]
_GEMM = scattered(
    "m k n",
    [_SIDE] * 3,
    count=460,
    quick=170,
    volume=3_000_000,
    always=[
        (256, 256, 256),
        *_TINY,
        (2000, 3, 3),
        (3, 3, _LONG),
        (3, _LONG, 3),
        (_LONG, 3, 3),
        (300, 700, 100),
    ],
    seldom=[
        (_LONG * 5, 3, 3),
        (400, 900, 301),
        (1030, 100, 900),
    ],
)
_SYRK = scattered(
    "n k",
    [(*_SIDE[:-1], (2, 20)), _SIDE],
    count=100,
    quick=36,
    volume=40_000,
    always=[(128, 128), (2, 500), (3, 500), (3, _LONG), (3, 3), (301, 400)],
    seldom=[(700, 300), (400, 500), (1000, 3)],
)
_ORDERS = Sizes.of(
    "n",
    [*range(2, 65), *geometric(65, 700, 24), 96, 100, 128, 200, 256],
    quick=[*range(2, 21), 24, 30, 32, 40, 48, 50, 64, 100, 128, 200, 300],
)
_GEMV = scattered(
    "m k",
    [_SIDE] * 2,
    count=260,
    quick=80,
    volume=40_000,
    always=[(256, 256), *(size[:2] for size in _TINY), (2000, 3), (_LONG, 3), (3, _LONG)],
    seldom=[(_LONG * 10, 3), (700, 900)],
)
_SHORT = [1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 12, 15, 16, 17, 22, 31, 32, 37, 50, 64, 83, 131, 1029]
_DOT = Sizes.of("n", [4096, *_SHORT, 10, 13, 24, 45, 63], quick=[4096, *_SHORT], held_out=[14, 27, 100, 777])
_WINDOWS = Sizes.of(
    "n k",
    [(4096, 64), (2048, 256), (2048, 512), *((3 * k + 40, k) for k in (*_SHORT, 10, 13, 14, 24, 45, 63))],
    quick=[(4096, 64), (2048, 256), (2048, 512), *((3 * k + 40, k) for k in (*_SHORT, 10))],
    held_out=[(500, 5), (300, 19), (2000, 101), (90, 40)],
    typical=(4096, 64),
)


def _gemm(function: Callable[..., Any], inputs: Inputs, m: int, k: int, n: int) -> Work:
    return partial(function, inputs.array(m, k), inputs.array(k, n))


def _transposes(inputs: Inputs, m: int, k: int, n: int) -> Work:
    a, b = inputs.array(m, k), inputs.array(k, n)
    a_by_columns, b_by_columns = a.reshape(k, m).T, b.reshape(n, k).T
    pairs = ((a, b_by_columns), (a_by_columns, b), (a_by_columns, b_by_columns))
    return in_turn(*(partial(np.matmul, *pair) for pair in pairs))


def _gemv(function: Callable[..., Any], inputs: Inputs, m: int, k: int) -> Work:
    return partial(function, inputs.array(m, k), inputs.array(k))


def _gemv_by_columns(inputs: Inputs, m: int, k: int, step: int = 1) -> Work:
    return partial(np.matmul, inputs.array(k, m).T, inputs.array(k * step)[::step])


def _vecmat(inputs: Inputs, m: int, k: int) -> Work:
    return partial(np.vecmat, inputs.array(k), inputs.array(k, m))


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


def _outer(inputs: Inputs, m: int, n: int) -> Work:
    return partial(np.dot, inputs.array(m, 1), inputs.array(1, n))


_blas = partial(Kernel, dtypes=REAL + COMPLEX, values=(-1, 1), family="blas", minor_dtypes=COMPLEX)
_FEW_GEMM, _FEW_GEMV = near_typical(_GEMM), near_typical(_GEMV)

KERNELS = [
    with_studies(
        _blas("matmul", partial(_gemm, np.matmul), _GEMM),
        [
            ("transposes", _transposes, _GEMM),
        ],
    ),
    with_studies(
        _blas("syrk", partial(_syrk, np.matmul), _SYRK), [(ORDERS, partial(_syrk, np.matmul, k=96), _ORDERS)]
    ),
    with_studies(
        _blas("gemv", partial(_gemv, np.matmul), _GEMV),
        [("columns", _gemv_by_columns, _GEMV), ("strided", partial(_gemv_by_columns, step=2), _GEMV)],
    ),
    with_studies(
        _blas("dot", partial(_vectors, np.dot), _DOT),
        [("layouts", _dot_layouts, _DOT), ("outer", _outer, slow_only(_GEMV))],
    ),
    _blas("dot.matrices", partial(_gemm, np.dot), _FEW_GEMM),
    _blas("dot.syrk", partial(_syrk, np.dot), near_typical(_SYRK)),
    _blas("inner", lambda x, m, k, n: partial(np.inner, x.array(m, k), x.array(n, k)), _FEW_GEMM),
    _blas("vdot", partial(_vectors, np.vdot), near_typical(_DOT)),
    _blas("vecdot", partial(_vectors, np.vecdot), _FEW_GEMV),
    _blas("matvec", lambda x, m, k: _gemv(np.matvec, x, m, k), _FEW_GEMV),
    with_studies(_blas("vecmat", _vecmat, _FEW_GEMV), [("conjugated", _vecmat, _GEMV)], COMPLEX),
    with_studies(
        _blas("convolve", partial(_window, np.convolve, "valid"), _WINDOWS),
        [
            ("full", partial(_window, np.convolve, "full"), _WINDOWS),
            ("same", partial(_window, np.correlate, "same"), slow_only(_WINDOWS)),
        ],
    ),
]
