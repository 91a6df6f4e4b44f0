"""Statistical learning: a Gaussian process, k-means and logistic regression."""

from functools import partial

import numpy as np

from flopcal.kernels.step import Array, Work, scaled

LENGTH_SCALE = 0.8
NOISE = 0.1
RIDGE = 1.0


def gaussian_process(x: Array, y: Array, queries: Array) -> tuple[Array, Array, float]:
    """The posterior mean and standard deviation at `queries`, and the log marginal likelihood."""
    lower = np.linalg.cholesky(_rbf(x, x) + NOISE**2 * np.eye(len(x)))
    whitened = np.linalg.solve(lower, y)
    projected = np.linalg.solve(lower, _rbf(x, queries))
    deviation = np.sqrt(1 - np.sum(projected**2, axis=0))
    likelihood = -0.5 * whitened @ whitened - np.log(np.diag(lower)).sum() - len(x) / 2 * np.log(2 * np.pi)
    return projected.T @ whitened, deviation, float(likelihood)


def kmeans(points: Array, centres: Array, iterations: int) -> Array:
    """The centres after some of Lloyd's iterations. One that attracts no point stays where it is."""
    centres = centres.copy()
    for _ in range(iterations):
        labels = _squared_distances(points, centres).argmin(axis=1)
        for cluster in np.unique(labels):
            centres[cluster] = points[labels == cluster].mean(axis=0)
    return centres


def logistic_regression(x: Array, y: Array, iterations: int) -> tuple[Array, float]:
    """The weights that minimise the log loss plus a ridge penalty, and that minimum."""
    weights = np.zeros(x.shape[1])
    for _ in range(iterations):
        p = 1 / (1 + np.exp(-(x @ weights)))
        gradient = x.T @ (p - y) + RIDGE * weights
        hessian = (x.T * (p * (1 - p))) @ x + RIDGE * np.eye(len(weights))
        weights -= np.linalg.solve(hessian, gradient)
    logits = x @ weights
    return weights, float(np.sum(np.logaddexp(0, logits) - y * logits) + RIDGE / 2 * weights @ weights)


def build_gaussian_process(rng: np.random.Generator, scale: float) -> Work:
    x = rng.uniform(-3, 3, (scaled(350, scale), 2))
    y = rng.normal(np.sin(x[:, 0]) * np.cos(x[:, 1]), NOISE)
    return partial(gaussian_process, x, y, rng.uniform(-3, 3, (scaled(150, scale), 2)))


def build_kmeans(rng: np.random.Generator, scale: float) -> Work:
    clusters, count = 12, scaled(8000, scale, least=50)
    means = rng.normal(0, 2, (clusters, 20))
    points = rng.normal(means[rng.integers(clusters, size=count)]).astype(np.float32)
    return partial(kmeans, points, points[:clusters], 8)


def build_logistic(rng: np.random.Generator, scale: float) -> Work:
    x = rng.standard_normal((scaled(10_000, scale, least=100), 30))
    y = (rng.logistic(x @ rng.normal(0, 0.3, x.shape[1])) > 0).astype(float)
    return partial(logistic_regression, x, y, 6)


def _squared_distances(a: Array, b: Array) -> Array:
    squares: Array = np.sum(a**2, axis=1)[:, np.newaxis] - 2 * a @ b.T + np.sum(b**2, axis=1)
    return squares


def _rbf(a: Array, b: Array) -> Array:
    covariance: Array = np.exp(-0.5 * _squared_distances(a, b) / LENGTH_SCALE**2)
    return covariance
