"""Kernels for numpy.fft."""

from functools import partial

import numpy as np

from flopcal.kernels.kernel import COMPLEX, Kernel
from flopcal.kernels.ops.elementwise import LENGTHS

KERNELS = [
    Kernel("fft", lambda x, n: partial(np.fft.fft, x.array(n)), LENGTHS, COMPLEX, family="fft"),
    Kernel("rfft", lambda x, n: partial(np.fft.rfft, x.array(n)), LENGTHS, family="fft"),
]
