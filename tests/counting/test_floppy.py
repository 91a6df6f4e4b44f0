"""The floppy convention: Floppy's published weights, and the right figure where its shapes go wrong."""

import numpy as np
import pytest

from flopcal.counting.counter import Counter
from tests.counting.helpers import complex_, counted, evaluator, flops, positive_definite, real

X = real(100)
case = evaluator(
    x=X,
    a=real(4, 5),
    b=real(5, 6),
    m=real(100, 100),
    p=positive_definite(6),
    stack=real(50, 3, 3),
    z=complex_(100),
    la=np.linalg,
)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("abs(x)", 100),
        ("x ** 4, x ** -2, x ** 0.5, x ** (1 / 3), x ** 1.5", 300 + 200 + 100 + 2500 + 4000),
        ("a @ b", 24 * 9),
        ("a @ a.T", 16 * 9),
        ("x @ x, np.inner(x, x)", 398),
        ("np.sum(x), np.nansum(x), np.ma.sum(x)", 297),
        ("np.mean(x)", 100),
        ("np.var(x)", 400),
        ("x.std()", 401),
        ("np.average(x)", 101),
        ("np.average(x, weights=x)", 201),
        ("np.median(x)", 2),
        ("np.median(x[:99])", 0),
        ("np.linspace(0, 1, 10), np.linspace(0, 1)", 11 + 51),
        ("np.trace(p)", 5),
        ("np.outer(x, x)", 10_000),
        ("np.cross(x[:3], x[3:6])", 9),
        ("np.convolve(x, x[:5])", 9 * 104),
        ("np.einsum('ij,jk', a, b)", 240 - 24),
        ("la.norm(x)", 201),
        ("la.norm(x, 1), la.norm(x, -np.inf)", 398),
        ("la.norm(x, 3), la.norm(x, 2.5)", 2 * 4239),
        ("la.norm(a, axis=1)", 4 * 11),
        ("la.norm(a), la.norm(a, 'fro')", 80),
        ("la.norm(a, 1)", 23),
        ("la.norm(a, np.inf)", 24),
        ("la.norm(a, 2)", 14 * 64),
        ("la.norm(a, 'nuc')", 14 * 64 + 4),
        ("la.cond(p)", 14 * 216 + 1),
        ("la.inv(m)", 686_666),
        ("la.inv(p[:1, :1])", 1),
        ("la.solve(m, m)", 2_666_666),
        ("la.eig(p)", 30 * 216),
    ],
)
def test_floppys_weights(expression, expected):
    assert flops(case(expression), "floppy") == expected


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("la.solve(stack, stack)", 3600),
        ("np.dot(stack, stack)", 112_500),
        ("np.dot(stack, x[:3])", 750),
        ("np.dot(stack, 2.0)", 450),
        ("np.einsum('...ij,...jk->...ik', stack, stack)", 2250),
        ("np.cross(stack, stack)", 1350),
        ("np.diff(m, 2)", 19_700),
        ("np.prod(m)", 9999),
        ("np.sum(m, axis=0)", 9900),
        ("np.average(m, None, m)", 20_001),
        ("np.tanh(x)", 2000),
        ("la.cholesky(p)", 91),
        ("z * z", 600),
        ("np.arange(100) * 2", 0),
    ],
)
def test_without_floppys_faults(expression, expected):
    assert flops(case(expression), "floppy") == expected


def test_a_whole_function_keeps_its_primitives():
    def work():
        for _ in range(3):
            np.average(X, weights=X)

    for calls in (False, True):
        floppy, textbook = counted(work, "floppy", calls=calls), counted(work, calls=calls)
        assert [record.call for record in floppy.records()] == [record.call for record in textbook.records()]
        assert floppy.flops == 3 * 201


def test_nested_counters_keep_their_own_conventions():
    with Counter("textbook") as textbook, Counter("floppy") as floppy:
        np.linspace(0, 1, 10)
    assert floppy.flops == 11
    assert textbook.flops == flops(lambda: np.linspace(0, 1, 10))
    assert {record.call.function for record in textbook.records()} == {"linspace"}


def test_a_function_that_raises_halfway_is_listed():
    huge = np.array([1e200, -1e200])

    def overflow():
        with np.errstate(over="raise"), pytest.raises(FloatingPointError):
            np.linalg.norm(huge, axis=0)

    counter = counted(overflow, "floppy")
    assert counter.flops == 0
    assert sum(counter.unmodelled.values()) == 1
