"""Kernels for reductions."""

from functools import partial

import numpy as np

from flopcal.kernels.kernel import Kernel
from flopcal.kernels.ops.elementwise import LENGTHS

KERNELS = [
    Kernel(
        f"{name}.{method}",
        lambda inputs, n, run=getattr(getattr(np, name), method): partial(run, inputs.array(n)),
        LENGTHS,
        values=(0.99, 1.01),
        family="reduction",
    )
    for name in ("add", "multiply")
    for method in ("reduce", "accumulate")
]
