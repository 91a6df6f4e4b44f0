"""Hessian recording for post-training quantization, as in Samsung ONE's record-hessian.

With a layer's input as rows X, one sample gives H = 2 XᵀX: the Hessian of the layer's squared output error in
one row of its weights. The recorded matrix is the mean over the samples.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from flopcal.kernels.step import Array, Work, scaled


class Conv(NamedTuple):
    filters: Array  # (outputs, height, width, inputs)
    stride: int = 1
    dilation: int = 1


def unfold(images: Array, conv: Conv) -> Array:
    """The unpadded patches of NHWC images, each ordered by channel, kernel row and kernel column."""
    span = tuple(conv.dilation * (size - 1) + 1 for size in conv.filters.shape[1:3])
    windows = sliding_window_view(images, span, axis=(1, 2))
    patches = windows[:, :: conv.stride, :: conv.stride, :, :: conv.dilation, :: conv.dilation]
    return patches.reshape(*patches.shape[:3], -1)


def layer_inputs(sample: Array, convs: Sequence[Conv], weights: Sequence[Array]) -> list[Array]:
    """Run the ReLU network on one sample, and return the input rows of each layer."""
    rows = []
    x = sample
    for conv in convs:
        patches = unfold(x, conv)
        rows.append(patches.reshape(-1, patches.shape[-1]))
        matrix = conv.filters.transpose(3, 1, 2, 0).reshape(-1, len(conv.filters))
        x = np.maximum(rows[-1] @ matrix, 0).reshape(*patches.shape[:3], -1)
    x = x.reshape(-1, x.shape[-1])
    for weight in weights:
        rows.append(x)
        x = np.maximum(x @ weight, 0)
    return rows


def record(samples: Array, convs: Sequence[Conv], weights: Sequence[Array]) -> list[Array]:
    means: list[Array] = []
    for seen, sample in enumerate(samples):
        hessians = [2 * (rows.T @ rows) for rows in layer_inputs(sample, convs, weights)]
        if seen:
            hessians = [(seen * mean + new) / (seen + 1) for mean, new in zip(means, hessians, strict=True)]
        means = hessians
    return means


def build(rng: np.random.Generator, scale: float) -> Work:
    def normal(*shape: int) -> Array:
        return rng.normal(0, 0.15, shape).astype(np.float32)

    side = scaled(40, scale, least=9)
    convs = [Conv(normal(24, 3, 3, 3), stride=2), Conv(normal(48, 2, 2, 24), dilation=2)]
    samples = rng.random((12, 1, side, side, 3), dtype=np.float32)
    return partial(record, samples, convs, [normal(48, 150), normal(150, 10)])
