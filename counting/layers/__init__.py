"""FLOPs, reads and writes of neural-network layers, from arrays or from shapes alone."""

from flopcal.counting.layers.binding import formula
from flopcal.counting.layers.cost import Cost
from flopcal.counting.layers.elementwise import (
    add,
    add_constant,
    argmax,
    argmin,
    divide,
    divide_from_constant,
    leaky_relu,
    multiply,
    multiply_constant,
    prelu,
    reduce_max,
    reduce_min,
    reduce_sum,
    relu,
    sigmoid,
    softmax,
    subtract,
    subtract_from_constant,
)
from flopcal.counting.layers.movement import broadcast_to, concat, get_item, reshape, shift, transpose
from flopcal.counting.layers.normalization import (
    fixed_batch_norm,
    layer_norm,
    local_response_norm,
    normalize_l2,
)
from flopcal.counting.layers.products import attention, convolution, deconvolution, linear
from flopcal.counting.layers.resampling import average_pool, max_pool, resize_images, unpool, upsample
from flopcal.counting.layers.summary import report

__all__ = [
    "Cost",
    "add",
    "add_constant",
    "argmax",
    "argmin",
    "attention",
    "average_pool",
    "broadcast_to",
    "concat",
    "convolution",
    "deconvolution",
    "divide",
    "divide_from_constant",
    "fixed_batch_norm",
    "formula",
    "get_item",
    "layer_norm",
    "leaky_relu",
    "linear",
    "local_response_norm",
    "max_pool",
    "multiply",
    "multiply_constant",
    "normalize_l2",
    "prelu",
    "reduce_max",
    "reduce_min",
    "reduce_sum",
    "relu",
    "report",
    "reshape",
    "resize_images",
    "shift",
    "sigmoid",
    "softmax",
    "subtract",
    "subtract_from_constant",
    "transpose",
    "unpool",
    "upsample",
]
