"""Matrices with the kinds of structure that programs meet, on which iterative routines converge sooner."""

import numpy as np

from flopcal.kernels.kernel import Array, Inputs


def structured(inputs: Inputs, n: int) -> list[Array]:
    """Hermitian, and none degenerate. A random one shows how far chance alone moves the cost."""
    basis = np.linalg.qr(inputs.array(n, n))[0]
    factors, data = inputs.array(n, min(3, n)), inputs.array(n, 4 * n)
    places = np.linspace(0, 1, n)
    gaps = np.abs(places[:, None] - places)
    matrices = [
        inputs.hermitian(n),
        (basis * np.logspace(0, -12, n)) @ basis.conj().T,  # a graded spectrum
        factors @ factors.conj().T + np.eye(n),  # low rank, regularised
        factors @ factors.conj().T,
        data @ data.conj().T,  # a sample covariance
        np.exp(-(gaps**2) / 0.02),  # a Gaussian process's kernel
        np.diag(2 + places**2) - np.eye(n, k=1) - np.eye(n, k=-1),  # a discretised differential operator
    ]
    return [matrix.astype(inputs.dtype) for matrix in matrices]
