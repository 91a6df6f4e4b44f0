"""Kernels for products of vectors and matrices."""

from functools import partial

import numpy as np

from flopcal.kernels.kernel import COMPLEX, REAL, Inputs, Kernel, Work
from flopcal.kernels.ops.elementwise import LENGTHS
from flopcal.kernels.ops.grids import scattered

_SIDE = ((2, 8), (2, 40), (17, 200), (100, 1500))
_TWO = scattered("m n", [_SIDE] * 2, count=120, quick=40, typical=(256, 256), volume=100_000)
_THREE = scattered("m k n", [_SIDE] * 3, count=200, quick=60, typical=(256, 256, 256), volume=4_000_000)


def _syrk(inputs: Inputs, m: int, n: int) -> Work:
    a = inputs.array(m, n)
    return partial(np.matmul, a, a.T)


_blas = partial(Kernel, dtypes=REAL + COMPLEX, family="blas", minor_dtypes=COMPLEX)

KERNELS = [
    _blas("dot", lambda x, n: partial(np.dot, x.array(n), x.array(n)), LENGTHS),
    _blas("matvec", lambda x, m, n: partial(np.matmul, x.array(m, n), x.array(n)), _TWO),
    _blas("matmul", lambda x, m, k, n: partial(np.matmul, x.array(m, k), x.array(k, n)), _THREE),
    _blas("syrk", _syrk, _TWO),
    _blas("einsum", lambda x, m, n: partial(np.einsum, "ij,ij->i", x.array(m, n), x.array(m, n)), _TWO),
    _blas("convolve", lambda x, m, n: partial(np.convolve, x.array(m), x.array(n)), _TWO),
]
