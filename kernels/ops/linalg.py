"""Kernels for numpy.linalg."""

from functools import partial

import numpy as np

from flopcal.kernels.kernel import Kernel, Sizes
from flopcal.kernels.ops.grids import geometric

_ORDERS = Sizes.of(
    "n",
    [*range(1, 33), *geometric(33, 200, 10)],
    quick=geometric(1, 128, 12),
    held_out=[45, 70, 110],
    typical=128,
)
_lapack = partial(Kernel, sizes=_ORDERS, family="lapack")

KERNELS = [
    _lapack("inv", lambda x, n: partial(np.linalg.inv, x.invertible(n))),
    _lapack("det", lambda x, n: partial(np.linalg.det, x.invertible(n) / n)),
    _lapack("solve", lambda x, n: partial(np.linalg.solve, x.invertible(n), x.array(n))),
    _lapack("cholesky", lambda x, n: partial(np.linalg.cholesky, x.positive_definite(n))),
    _lapack("qr", lambda x, n: partial(np.linalg.qr, x.array(n, n))),
    _lapack("svd", lambda x, n: partial(np.linalg.svd, x.array(n, n))),
    _lapack("eigh", lambda x, n: partial(np.linalg.eigh, x.hermitian(n))),
]
