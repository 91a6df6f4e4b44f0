"""Neural networks: an MLP training step, an attention block and a small CNN."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from flopcal.kernels.step import Array, Work, scaled

EPSILON = 1e-5


class Dense(NamedTuple):
    weight: Array  # (inputs, outputs)
    bias: Array


class ConvBlock(NamedTuple):
    filters: Array  # (outputs, inputs, 3, 3)
    gain: Array
    shift: Array


def softmax(scores: Array) -> Array:
    weights: Array = np.exp(scores - scores.max(axis=-1, keepdims=True))
    weights /= weights.sum(axis=-1, keepdims=True)
    return weights


def train_step(layers: Sequence[Dense], x: Array, labels: Array, rate: float) -> tuple[float, list[Dense]]:
    """The cross-entropy loss of a ReLU network, and its layers after one step of gradient descent."""
    activations = [x]
    for weight, bias in layers[:-1]:
        activations.append(np.maximum(activations[-1] @ weight + bias, 0))
    probabilities = softmax(activations[-1] @ layers[-1].weight + layers[-1].bias)
    rows = np.arange(len(x))
    loss = -np.log(probabilities[rows, labels]).mean()

    delta = probabilities
    delta[rows, labels] -= 1
    delta /= len(x)
    updated = []
    for (weight, bias), below in zip(reversed(layers), reversed(activations), strict=True):
        updated.append(Dense(weight - rate * (below.T @ delta), bias - rate * delta.sum(axis=0)))
        if below is not x:
            delta = (delta @ weight.T) * (below > 0)
    return float(loss), updated[::-1]


def attention_block(x: Array, qkv: Dense, out: Dense, gain: Array, shift: Array, heads: int) -> Array:
    batch, length, width = x.shape
    normed = (x - x.mean(axis=-1, keepdims=True)) / np.sqrt(x.var(axis=-1, keepdims=True) + EPSILON)
    projected = (normed * gain + shift) @ qkv.weight + qkv.bias
    q, k, v = projected.reshape(batch, length, 3, heads, width // heads).transpose(2, 0, 3, 1, 4)
    scores = q @ k.swapaxes(-1, -2) / math.sqrt(width // heads)
    scores = np.where(np.tri(length, dtype=bool), scores, -np.inf)
    mixed = (softmax(scores) @ v).transpose(0, 2, 1, 3).reshape(x.shape)
    result: Array = x + mixed @ out.weight + out.bias
    return result


def classify(images: Array, blocks: Sequence[ConvBlock], head: Dense) -> Array:
    """Class probabilities of NHWC images, normalised by the statistics of the batch."""
    x = images
    for filters, gain, shift in blocks:
        patches = sliding_window_view(np.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0))), (3, 3), axis=(1, 2))
        x = np.tensordot(patches, filters, axes=((3, 4, 5), (1, 2, 3)))
        x = (x - x.mean(axis=(0, 1, 2))) / np.sqrt(x.var(axis=(0, 1, 2)) + EPSILON) * gain + shift
        x = np.maximum(x, 0)
        batch, height, width, channels = x.shape
        x = x.reshape(batch, height // 2, 2, width // 2, 2, channels).max(axis=(2, 4))
    return softmax(x.mean(axis=(1, 2)) @ head.weight + head.bias)


def build_mlp(rng: np.random.Generator, scale: float) -> Work:
    batch = scaled(192, scale)
    widths = (784, scaled(300, scale), scaled(100, scale), 10)
    layers = [_dense(rng, inputs, outputs) for inputs, outputs in pairwise(widths)]
    x = rng.random((batch, widths[0]), dtype=np.float32)
    return partial(train_step, layers, x, rng.integers(widths[-1], size=batch), 0.1)


def build_attention(rng: np.random.Generator, scale: float) -> Work:
    width, heads = 192, 6
    x = _normal(rng, (4, scaled(120, scale), width))
    qkv, out = _dense(rng, width, 3 * width), _dense(rng, width, width)
    return partial(attention_block, x, qkv, out, *_gain_and_shift(rng, width), heads)


def build_cnn(rng: np.random.Generator, scale: float) -> Work:
    channels = (3, 16, 32, 64)
    blocks = [
        ConvBlock(_normal(rng, (outputs, inputs, 3, 3), 2 / (9 * inputs)), *_gain_and_shift(rng, outputs))
        for inputs, outputs in pairwise(channels)
    ]
    images = rng.random((scaled(16, scale), 32, 32, channels[0]), dtype=np.float32)
    return partial(classify, images, blocks, _dense(rng, channels[-1], 10))


def _normal(rng: np.random.Generator, shape: tuple[int, ...], variance: float = 1.0) -> Array:
    return rng.normal(0, math.sqrt(variance), shape).astype(np.float32)


def _dense(rng: np.random.Generator, inputs: int, outputs: int) -> Dense:
    return Dense(_normal(rng, (inputs, outputs), 2 / inputs), _normal(rng, (outputs,), 0.01))


def _gain_and_shift(rng: np.random.Generator, width: int) -> tuple[Array, Array]:
    return 1 + _normal(rng, (width,), 0.01), _normal(rng, (width,), 0.01)
