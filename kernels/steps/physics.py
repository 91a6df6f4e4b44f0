"""Computational physics: particles, a stencil, a spectral method and an iterative solver."""

from functools import partial

import numpy as np

from flopcal.kernels.step import Array, Work, scaled

SOFTENING = 0.05


def accelerations(positions: Array, masses: Array) -> Array:
    offsets = positions[np.newaxis, :, :] - positions[:, np.newaxis, :]
    inverse_cubes = (np.sum(offsets**2, axis=-1) + SOFTENING**2) ** -1.5
    pulls: Array = np.einsum("ijk,ij->ik", offsets, inverse_cubes * masses)
    return pulls


def leapfrog(
    positions: Array, velocities: Array, masses: Array, dt: float, steps: int
) -> tuple[Array, Array]:
    pull = accelerations(positions, masses)
    for _ in range(steps):
        velocities = velocities + 0.5 * dt * pull
        positions = positions + dt * velocities
        pull = accelerations(positions, masses)
        velocities = velocities + 0.5 * dt * pull
    return positions, velocities


def propagate(initial: Array, courant: Array, damping: float, steps: int) -> Array:
    """The pressure after `steps`, from rest, with fixed edges. `courant` is c dt / dx in the interior."""
    previous, current = initial.copy(), initial.copy()
    stiffness = courant**2
    for _ in range(steps):
        centre = current[1:-1, 1:-1]
        change = centre - previous[1:-1, 1:-1]
        previous[1:-1, 1:-1] = centre + (1 - damping) * change + stiffness * _laplacian(current)
        previous, current = current, previous
    return current


def advect(vorticity: Array, viscosity: float, dt: float, steps: int) -> Array:
    """Two-dimensional flow on a periodic square of side 2π, by Heun's method with two-thirds dealiasing."""
    n = len(vorticity)
    kx = np.fft.fftfreq(n, 1 / n)[:, np.newaxis]
    ky = np.fft.rfftfreq(n, 1 / n)[np.newaxis, :]
    k2 = kx**2 + ky**2
    inverse_k2 = 1 / np.where(k2 == 0, 1, k2)
    kept = (np.abs(kx) < n / 3) & (ky < n / 3)

    def tendency(w: Array) -> Array:
        stream = w * inverse_k2
        u, v, wx, wy = (
            np.fft.irfft2(1j * k * field, s=(n, n))
            for k, field in ((ky, stream), (-kx, stream), (kx, w), (ky, w))
        )
        rate: Array = -np.fft.rfft2(u * wx + v * wy) * kept - viscosity * k2 * w
        return rate

    w = np.fft.rfft2(vorticity)
    for _ in range(steps):
        first = tendency(w)
        w = w + 0.5 * dt * (first + tendency(w + dt * first))
    return np.fft.irfft2(w, s=(n, n))


def solve_poisson(source: Array, tolerance: float) -> Array:
    """Solve -∇²u = source on a grid of unit spacing with u = 0 around it, by conjugate gradients."""
    solution = np.zeros_like(source)
    residual, direction = source.copy(), source.copy()
    squared = np.vdot(residual, residual)
    goal = tolerance * np.linalg.norm(source)
    while np.sqrt(squared) > goal:
        applied = -_laplacian(np.pad(direction, 1))
        step = squared / np.vdot(direction, applied)
        solution += step * direction
        residual -= step * applied
        squared, before = np.vdot(residual, residual), squared
        direction = residual + (squared / before) * direction
    return solution


def build_nbody(rng: np.random.Generator, scale: float) -> Work:
    count = scaled(250, scale)
    positions, velocities = rng.standard_normal((count, 3)), rng.normal(0, 0.3, (count, 3))
    return partial(leapfrog, positions, velocities, rng.uniform(0.5, 1.5, count) / count, 0.01, 4)


def build_wave(rng: np.random.Generator, scale: float) -> Work:
    rows, columns = scaled(220, scale, least=5), scaled(300, scale, least=5)
    y, x = np.ogrid[-1 : 1 : rows * 1j, -1 : 1 : columns * 1j]
    pulse = np.pad(np.exp(-20 * (x**2 + y**2)), 1).astype(np.float32)
    courant = rng.uniform(0.4, 0.6, (rows, columns)).astype(np.float32)
    return partial(propagate, pulse, courant, 0.002, 60)


def build_vorticity(rng: np.random.Generator, scale: float) -> Work:
    n = scaled(96, scale, least=16)
    x, y = np.meshgrid(*[np.linspace(0, 2 * np.pi, n, endpoint=False)] * 2, indexing="ij")
    field = np.zeros((n, n))
    for kx, ky in rng.integers(1, 5, size=(8, 2)):
        field += rng.standard_normal() * np.cos(kx * x + ky * y + rng.uniform(0, 2 * np.pi))
    return partial(advect, field, 1e-3, 0.01, 8)


def build_poisson(rng: np.random.Generator, scale: float) -> Work:
    n = scaled(75, scale)
    return partial(solve_poisson, rng.standard_normal((n, n)), 1e-6)


def _laplacian(u: Array) -> Array:
    """The five-point stencil, on the interior."""
    result: Array = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1]
    return result
