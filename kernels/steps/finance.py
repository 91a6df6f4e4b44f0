"""Computational finance: option prices by Monte Carlo, on normal deviates drawn beforehand."""

from functools import partial
from typing import NamedTuple

import numpy as np

from flopcal.kernels.step import Array, Work, scaled


class Contract(NamedTuple):
    spot: float = 100.0
    strike: float = 105.0
    rate: float = 0.03
    volatility: float = 0.25
    years: float = 1.0


def price_calls(contract: Contract, normals: Array) -> dict[str, tuple[float, float]]:
    """The price and standard error of a European and of an arithmetic Asian call. A row is a path."""
    spot, strike, rate, volatility, years = contract
    dt = years / normals.shape[1]
    returns = (rate - volatility**2 / 2) * dt + volatility * np.sqrt(dt) * normals
    paths = spot * np.exp(np.cumsum(returns, axis=1))
    prices = {}
    for name, underlying in (("european", paths[:, -1]), ("asian", paths.mean(axis=1))):
        payoffs = np.exp(-rate * years) * np.maximum(underlying - strike, 0)
        prices[name] = (float(payoffs.mean()), float(payoffs.std(ddof=1) / np.sqrt(len(payoffs))))
    return prices


def build_option(rng: np.random.Generator, scale: float) -> Work:
    return partial(price_calls, Contract(), rng.standard_normal((scaled(12_000, scale), 52)))
