"""The built-in op kernels, by name."""

from flopcal.kernels.kernel import Kernel
from flopcal.kernels.ops import draws, elementwise, fourier, linalg, products, reductions, scipy_ops

KERNELS: dict[str, Kernel] = {
    kernel.name: kernel
    for module in (elementwise, reductions, products, linalg, fourier, draws, scipy_ops)
    for kernel in module.KERNELS
}
