"""The adapter for `torch.utils.flop_counter`, with kernels of its own, since it sees no NumPy call."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.nn import functional
from torch.utils.flop_counter import FlopCounterMode

from flopcal.kernels.kernel import Inputs, Kernel, Sizes, Work

LIBRARY = f"torch.utils.flop_counter of PyTorch {torch.__version__}"


def count(function: Callable[..., object], *args: Any, **kwargs: Any) -> int:
    with FlopCounterMode(display=False) as counter:
        function(*args, **kwargs)
    return int(counter.get_total_flops())


def _kernel(name: str, function: Callable[..., object], *shapes: tuple[int, ...], **options: Any) -> Kernel:
    """A call on random tensors of fixed shapes. Its size is the shape of the first."""

    def build(inputs: Inputs, *_: int) -> Work:
        torch.set_num_threads(1)
        return partial(function, *(torch.from_numpy(inputs.array(*shape)) for shape in shapes), **options)

    dimensions = " ".join(f"n{axis}" for axis in range(len(shapes[0])))
    return Kernel(name, build, Sizes.of(dimensions, [shapes[0]]), dtypes=("float32",))


_MATRIX, _IMAGES, _HEADS = (256, 256), (4, 32, 32, 32), (1, 12, 64, 64)

KERNELS = [
    _kernel("mm", torch.mm, _MATRIX, _MATRIX),
    _kernel("bmm", torch.bmm, (16, 64, 64), (16, 64, 64)),
    _kernel("linear", functional.linear, (64, 768), (512, 768), (512,)),
    _kernel("mv", torch.mv, _MATRIX, (256,)),
    _kernel("conv2d", functional.conv2d, _IMAGES, (32, 32, 3, 3)),
    _kernel("conv2d_depthwise", functional.conv2d, _IMAGES, (32, 1, 3, 3), groups=32),
    _kernel("conv_transpose2d", functional.conv_transpose2d, _IMAGES, (32, 32, 3, 3)),
    _kernel("attention", functional.scaled_dot_product_attention, _HEADS, _HEADS, _HEADS),
    _kernel("softmax", functional.softmax, _MATRIX, dim=-1),
    _kernel("layer_norm", functional.layer_norm, _MATRIX, normalized_shape=(256,)),
    _kernel("gelu", functional.gelu, _MATRIX),
    _kernel("add", torch.add, _MATRIX, _MATRIX),
    _kernel("inv", torch.linalg.inv, (128, 128)),
    _kernel("rfft", torch.fft.rfft, (4096,)),
]
