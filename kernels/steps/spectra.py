"""Programs that spend their time in an iterative decomposition of a structured matrix."""

from functools import partial

import numpy as np

from flopcal.kernels.step import Array, Work, scaled


def pca(data: Array, components: int) -> tuple[Array, Array]:
    """The scores of standardised data on its leading components, and the share of variance in each."""
    standardised = (data - data.mean(axis=0)) / data.std(axis=0)
    _, singular, axes = np.linalg.svd(standardised, full_matrices=False)
    variances = singular**2
    return standardised @ axes[:components].T, variances[:components] / variances.sum()


def electron_density(hamiltonian: Array, temperature: float) -> tuple[Array, float]:
    """The occupation of each site and the band energy, at a chemical potential of zero."""
    energies, states = np.linalg.eigh(hamiltonian)
    occupations = 0.5 * (1 - np.tanh(energies / (2 * temperature)))
    return states**2 @ occupations, float(energies @ occupations)


def build_pca(rng: np.random.Generator, scale: float) -> Work:
    samples, features, rank = scaled(700, scale, least=20), scaled(160, scale, least=10), 8
    factors = rng.standard_normal((samples, rank)) * np.geomspace(5, 1, rank)
    return partial(pca, rng.normal(factors @ rng.standard_normal((rank, features)), 0.5), rank)


def build_tight_binding(rng: np.random.Generator, scale: float) -> Work:
    """Anderson's model: a rectangular lattice with hopping between neighbours and random site energies."""
    rows, columns = 15, scaled(20, scale)
    along_rows, along_columns = (np.eye(n, k=1) + np.eye(n, k=-1) for n in (rows, columns))
    hopping = np.kron(along_rows, np.eye(columns)) + np.kron(np.eye(rows), along_columns)
    return partial(electron_density, np.diag(rng.uniform(-1, 1, rows * columns)) - hopping, 0.1)
