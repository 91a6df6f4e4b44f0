"""Textbook counts of products, factorizations and transforms, each derived from the published formula."""

import numpy as np
import pytest

from tests.counting.helpers import complex_, counted, evaluator, flops, only_call, positive_definite, real

case = evaluator(
    a=real(4, 5),
    b=real(5, 6),
    v=real(5),
    z=complex_(4, 5),
    stack=real(50, 3, 3),
    p=positive_definite(6),
    tall=real(12, 3),
    x=real(64),
    q=real(1, 12, 64, 64),
    la=np.linalg,
)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("a @ b", 240),
        ("np.dot(a, b), a.dot(b), np.matmul(a, b), np.tensordot(a, b, 1), np.inner(a, b.T)", 5 * 240),
        ("a @ v, v @ b, v @ v, np.vdot(a, a), np.vecdot(a, v)", 40 + 60 + 10 + 40 + 40),
        ("np.vecdot(a, a, axis=0)", 40),
        ("np.matmul(a.T, b, axes=[(1, 0), (0, 1), (0, 1)])", 240),
        ("p.copy().__imatmul__(p), p[0].copy().__imatmul__(p)", 432 + 72),
        ("z @ b", 4 * 240),
        ("a @ a.T", 5 * 4 * 5),
        ("a.T @ a, np.dot(a.T, a)", 2 * 4 * 5 * 6),
        ("np.inner(a, a)", 5 * 4 * 5),
        ("a @ a.T.copy()", 160),
        ("p @ p", 432),
        ("b[:, ::2] @ b[:, ::2].T", 150),
        ("stack @ stack.mT", 50 * 3 * 3 * 4),
        ("stack @ stack[0]", 50 * 54),
        ("np.dot(stack, stack)", 150 * 150 * 6),
        ("np.dot(stack, v[:3])", 900),
        ("np.dot(a, 2.0), np.dot(2.0, stack)", 20 + 450),
        ("a[:, :0] @ b[:0]", 0),
        ("np.outer(v, v), np.kron(a, v)", 25 + 100),
        ("la.multi_dot([a, b, p[0]])", 60 + 40),
        ("la.matrix_power(p, 4)", 864),
        ("(q @ q.mT.copy()) @ q", 12_582_912),
        # einsum
        ("np.einsum('ij,jk', a, b), np.einsum('ij, jk -> ki', a, b)", 480),
        ("np.einsum(a, [0, 1], b, [1, 2]), np.einsum(a, [..., 1], v, [1], [...])", 240 + 40),
        ("np.einsum('...ij,...jk->...ik', stack, stack)", 2700),
        ("np.einsum('...ij,...jk', stack, stack[0]), np.einsum('bij,bjk->bik', stack[:1], stack)", 5400),
        ("np.einsum('ij,ij->ij', a, a), np.einsum('i,j', v, v)", 20 + 25),
        ("np.einsum('ij->i', a), np.einsum('ii', p)", 16 + 5),
        ("np.einsum('ii->i', p), np.einsum('ij->ji', a)", 0),
        ("np.einsum('ij,jk,kl->il', a, b, p)", 3 * 4 * 5 * 6 * 6),
        ("np.einsum('ij,jk,kl->il', a, b, p, optimize=['einsum_path', (0, 1), (0, 1)])", 240 + 288),
        # other compiled functions
        ("np.convolve(x, v)", 2 * 64 * 5),
        ("np.convolve(v, x, 'valid')", 2 * 60 * 5),
        ("np.correlate(x, v, 'same')", 2 * (60 * 5 + 2 * (3 + 4))),
        ("np.correlate(x, v[:4], 'same')", 2 * (61 * 4 + 3 + 3 + 2)),
        ("np.interp(x, v, v)", 3 * 64 + 3 * 4),
        ("np.bincount([0, 1, 1, 2, 0], weights=v)", 5),
        # LAPACK, order 6: getrf is 144 - 18 + 5 = 131, and getrs 66 for each right-hand side
        ("la.inv(p)", 432),
        ("la.inv(p + 1j * p) ", 4 * 432 + 36 * 8),
        ("la.inv(stack)", 50 * 54),
        ("la.solve(p, p[0])", 131 + 66),
        ("la.solve(p, p[:, :2])", 131 + 132),
        ("la.solve(stack, stack)", 50 * (16 + 45)),
        ("la.solve(stack[0], stack)", 50 * (16 + 45)),
        ("la.solve(stack, v[:3])", 50 * (16 + 15)),
        ("la.det(p)", 131 + 5),
        ("la.slogdet(p)", 131 + 125),
        ("la.cholesky(p), la.cholesky(p, upper=True)", 2 * (72 + 18 + 1)),
        ("la.qr(tall, 'r')", 216 - 18 + 36 + 9 + 14),
        ("la.qr(tall.T, 'r')", 216 - 18 + 108 - 9 + 14),
        ("la.qr(tall)", 257 + 432 - 270 + 36),
        ("la.qr(tall, 'complete')", 257 + 1728 - 432 + 36),
        ("la.svdvals(tall), la.svdvals(tall.T)", 2 * (216 + 54)),
        ("la.svd(tall, full_matrices=False)", 648 + 540),
        ("la.svd(p)", 21 * 216),
        ("la.eigh(p), la.eigvalsh(p)", 9 * 216 + 288),
        ("la.eig(p), la.eigvals(p)", 35 * 216),
        ("la.lstsq(tall, tall[:, 0], rcond=1e-9)", 216 + 297),
        ("la.lstsq(tall, tall, rcond=1e-9)", 513 + 2 * 90),
        # Fourier
        ("np.fft.fft(x)", 5 * 64 * 6),
        ("np.fft.fft(x, 256)", 5 * 256 * 8),
        ("np.fft.rfft(x)", 960),
        ("np.fft.irfft(x[:33].astype(complex), norm='forward')", 960),
        ("np.fft.rfft(v)", round(2.5 * 5 * np.log2(5))),
        ("np.fft.fft(x.reshape(4, 16), axis=0)", 16 * 5 * 4 * 2),
        ("np.fft.fft2(x.reshape(4, 16))", 5 * 64 * 6),
    ],
)
def test_count(expression, expected):
    assert flops(case(expression)) == expected


@pytest.mark.parametrize(
    ("expression", "expected"),
    [("a @ b", 120), ("z @ b", 480), ("la.inv(p)", 216), ("a * a + a", 40), ("np.fft.fft(x)", 1920)],
)
def test_a_multiply_add_can_count_one(expression, expected):
    assert flops(case(expression), fma=1) == expected


@pytest.mark.parametrize(
    ("expression", "op", "variant", "params"),
    [
        ("a @ a.T", "matmul", "syrk", {}),
        ("a @ v", "matmul", "gemv", {}),
        ("a[:1] @ a[:1].T", "matmul", "dot", {}),
        ("la.svd(p, compute_uv=False)", "svd", "values", {}),
        ("np.einsum('...i,i', a, v)", "einsum", "", {"subscripts": "Ai,i->A"}),
        ("np.fft.rfft(a, axis=0)", "rfft", "", {"n": 4, "axis": 0, "scaled": False}),
        ("np.fft.rfft(a, 7)", "rfft", "", {"n": 7, "axis": 1, "scaled": False}),
        ("np.convolve(x, v, 'same')", "correlate", "", {"mode": "same"}),
    ],
)
def test_op_call(expression, op, variant, params):
    call = only_call(case(expression))
    assert (call.op, call.variant, dict(call.params)) == (op, variant, params)


def test_a_weighted_histogram_counts_its_sums():
    values = real(1000)
    plain = flops(lambda: np.histogram(values, 10))
    assert flops(lambda: np.histogram(values, 10, weights=values)) >= plain + 1000


def test_a_factorization_that_fails_is_listed():
    def work():
        with pytest.raises(np.linalg.LinAlgError):
            np.linalg.cholesky(-np.eye(3))

    assert counted(work).unmodelled == {"cholesky": 1}


def test_a_call_that_is_refused_costs_nothing():
    def work():
        with pytest.raises(ValueError, match="mismatch"):
            np.ones((2, 3)) @ np.ones((2, 3))

    assert flops(work) == 0
