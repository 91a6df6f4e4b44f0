"""Textbook counts of ufuncs, their methods and NumPy's scalars, each derived from the definition."""

import array
import operator

import numpy as np
import pytest

from flopcal.counting import convention
from flopcal.counting.opcall import OpCall, Operand
from tests.counting.helpers import complex_, counted, evaluator, flops, only_call, real

X, M, Z = real(100), real(10, 20), complex_(100)
MASK = np.arange(100) < 30
case = evaluator(x=X, m=M, z=Z, i=np.arange(100), mask=MASK, s=np.float64(1.5), op=operator, array=array)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("x + x", 100),
        ("2 - x", 100),
        ("m[:, None, :] * m", 2000),
        ("op.itruediv(x.copy(), 3)", 100),
        ("np.add(x, x, out=np.empty((3, 100)))", 300),
        ("np.add(x, x, np.empty(100))", 100),
        ("np.add.__call__(x, x)", 100),
        ("x.__radd__(1)", 100),
        ("np.add([1.0, 2], [[3], [4]])", 4),
        ("np.exp(x) + np.tanh(x)", 4100),
        ("np.arcsin(x), np.arccos(x), np.arctan2(x, x), np.cbrt(x), x % 2", 2400 + 2600 + 4000 + 2500 + 300),
        ("-x, abs(x), x > 0.5, np.maximum(x, 0), x.copy(), np.floor(x), x.max(), np.sort(x)", 0),
        ("x[:0] + 1", 0),
        ("x.astype(np.float16) * 2, x.astype(np.longdouble) * 2, x.astype('>f8') * 2", 300),
        # integers
        ("i + i, i * 2, i // 3, i ** 3, mask & mask, i.sum(), i @ i, np.bincount(i)", 0),
        ("np.array(['a', 'b']) + 'c', np.datetime64('2020') + i", 0),
        ("i / 2, i * 0.5, np.sqrt(i), np.add(i, i, dtype=float)", 400),
        ("np.add(i, i, out=np.empty(100))", 0),
        ("np.add(x, x, out=i.copy(), casting='unsafe')", 100),
        ("i.mean()", 100),
        ("i.sum(dtype=np.dtypes.Float64DType), x.sum(dtype=int), i.cumsum(dtype='f4')", 198),
        # complex
        ("z + z", 200),
        ("z * z", 600),
        ("z / z", 1100),
        ("abs(z)", 400),
        ("np.exp(z)", 6200),
        ("z.conj(), -z, z.real", 0),
        ("z.sum(), z.prod()", 99 * 2 + 99 * 6),
        # exponents
        ("x ** 2, np.power(x, 2.0), x ** 0.5, x ** -1", 400),
        ("x ** 3", 200),
        ("x ** np.int64(5), x ** np.float32(5), x ** np.array(5.0)", 1200),
        ("x ** -3.0", 300),
        ("x ** 0, x ** 1", 0),
        ("x ** (1 / 3)", 2500),
        ("x ** 2.5, x ** x, 2 ** x, x ** 1000", 16000),
        ("z ** 3", 1200),
        # where
        ("np.exp(x, where=mask, out=x.copy())", 600),
        ("np.add(m, 1, where=mask[20:40], out=m.copy())", 100),
        ("np.add(x, 1, where=False, out=x.copy())", 0),
        ("np.add(x, 1, where=True)", 100),
        ("x.sum(where=mask)", 29),
        # methods
        ("x.sum()", 99),
        ("x.sum(initial=1)", 100),
        ("m.sum(axis=0)", 180),
        ("m.sum(axis=-1, keepdims=True)", 190),
        ("m.prod(axis=(0, 1))", 199),
        ("np.add.reduce(m)", 180),
        ("m[:0].sum(axis=0)", 0),
        ("np.sum([1, 2.5, 3])", 2),
        ("np.add.reduce(array.array('d', range(10)))", 9),
        ("np.logaddexp.reduce(x)", 99 * 20),
        ("m.cumsum(axis=1)", 190),
        ("m.cumprod()", 199),
        ("np.add.reduceat(x, [0, 10, 50])", 97),
        ("np.add.reduceat(m, [5, 2, 8], axis=1)", 10 * (0 + 5 + 11)),
        ("np.multiply.outer(x, m)", 20000),
        ("np.add.at(x.copy(), [1, 1, 2], 5)", 3),
        ("np.add.at(m.copy(), np.array([1, 1, 2]), 5)", 60),
        ("np.add.at(m.copy(), (slice(None), [0, 1]), 5)", 20),
        ("np.sqrt.at(x.copy(), mask)", 30),
        # scalars
        ("s + s, 2 * s, s - 1.0, 1.0 / s", 4),
        ("s.__add__(1), s.__rmul__(2)", 2),
        ("s ** 3, s ** 2.5", 42),
        ("np.float32(1) * np.float64(2), np.float32(1) * 2, np.int64(1) * 2.5, np.int64(1) / 2", 4),
        ("np.int64(3) * 2, -s, s < 2", 0),
        ("z[0] * z[1], abs(z[0])", 10),
        ("s * x", 100),
        ("s * np.ones(3), np.float32(2) + [1, 2]", 5),
        ("sum(x)", 100),
        # functions made of these
        ("np.mean(x)", 100),
        ("np.var(m, axis=0)", 800),
        ("np.diff(m, 2)", 190 + 180),
        ("np.polyval([1, 2, 3], x)", 600),
        ("np.arange(0.0, 10.0)", 20),
    ],
)
def test_count(expression, expected):
    assert flops(case(expression)) == expected


def test_the_hooks_of_a_masked_array_do_not_hide_its_arithmetic():
    masked = np.ma.array(X, mask=MASK)
    assert flops(lambda: np.log(masked)) == 2000
    assert flops(lambda: masked + masked) == 100
    assert flops(masked.sum) == 99


def test_an_override_is_counted_by_what_it_does():
    class Twice:
        def __array_ufunc__(self, ufunc, method, *inputs, **options):
            return ufunc(X, X), ufunc(X, X)

    class Lazy(np.ndarray):
        def __array_ufunc__(self, *inputs, **options):
            return self

    assert flops(lambda: np.add(X, Twice())) == 200
    assert flops(lambda: X.view(Lazy) + X) == 0
    assert flops(lambda: np.add(X, X, out=X.view(Lazy))) == 0


def test_a_result_that_is_wrapped_in_another_type_is_still_sized():
    class Boxed:
        def __array__(self, dtype=None, copy=None):
            return X

        def __array_wrap__(self, result, context=None, return_scalar=False):
            return "box"

    assert flops(lambda: np.exp(Boxed())) == 2000


def test_a_subclass_of_a_scalar_type_is_counted():
    class Metres(np.float64):
        pass

    assert flops(lambda: Metres(2) * Metres(3)) == 1


def test_python_floats_in_an_object_array_are_listed():
    assert counted(lambda: X.astype(object) * 2).unmodelled == {"multiply": 1}
    assert counted(lambda: np.vectorize(lambda value: 2 * value)(X)).unmodelled == {"numpy.vectorize": 1}
    assert flops(lambda: np.arange(5).astype(object) * 2) == 0
    assert flops(lambda: X.astype(object) < 2) == 0


def test_counts_do_not_overflow():
    huge = Operand("float32", (2**31, 2**31), (0, 0))
    assert convention.get().price(OpCall("matmul", "", "float32", (huge, huge), (huge,))) == 2 * 2**93


@pytest.mark.parametrize(
    ("expression", "op", "variant", "dtype", "layout", "params"),
    [
        ("m.T * 2", "multiply", "", "float64", "F,scalar", {}),
        ("i[::2] / 2", "divide", "", "float64", "strided,scalar", {}),
        ("np.broadcast_to(x, (2, 100)) + x", "add", "", "float64", "broadcast,C", {}),
        ("np.sin(x, dtype='f4')", "sin", "", "float32", "C", {}),
        ("x ** 3", "power", "whole", "float64", "C,scalar", {"exponent": 3}),
        ("np.power(x, 0.5)", "power", "exponent=0.5", "float64", "C,scalar", {"exponent": 0.5}),
        ("x ** 0.7", "power", "", "float64", "C,scalar", {}),
        ("s * 2", "multiply", "scalar", "float64", "scalar,scalar", {}),
        ("m.sum(-1)", "add.reduce", "", "float64", "C", {"axis": (1,)}),
        ("z < z", "less", "", "complex128", "C,C", {}),
        ("np.partition(x, [1, 2])", "partition", "", "float64", "C", {"axis": (0,), "kths": 2}),
    ],
)
def test_op_call(expression, op, variant, dtype, layout, params):
    call = only_call(case(expression))
    assert (call.op, call.variant, call.dtype, call.layout, dict(call.params)) == (
        op,
        variant,
        dtype,
        layout,
        params,
    )
    assert OpCall.from_json(call.to_json()) == call
