"""Where Floppy's counts differ from the textbook's. docs/conventions.md lists where we depart from Floppy."""

from flopcal.counting.formulas import arrays, elementwise, lapack
from flopcal.counting.formulas.work import Formulas, Work, arithmetic, balanced
from flopcal.counting.opcall import OpCall

FORMULAS = Formulas()
WEIGHTS = {**elementwise.WEIGHTS, "absolute": elementwise.WEIGHTS["absolute"]._replace(real=1)}


def _sums_of_products(call: OpCall, terms: int, factors: int = 2) -> Work:
    """The first term of each element is not added to anything."""
    additions = max(terms - call.outputs[0].size, 0)
    return arithmetic(call, multiplications=(factors - 1) * terms, additions=additions)


@FORMULAS.of(*arrays.PRODUCTS)
def product(call: OpCall) -> Work:
    length = 1 if call.variant == "scale" else arrays.inner_length(call)
    return _sums_of_products(call, call.outputs[0].size * length)


@FORMULAS.of("einsum")
def einsum(call: OpCall) -> Work:
    """Floppy takes one multiplication for each term, however many operands there are."""
    return _sums_of_products(call, arrays.einsum_terms(call)[0], factors=min(len(call.inputs), 2))


@FORMULAS.of("correlate")
def correlate(call: OpCall) -> Work:
    return _sums_of_products(call, call.outputs[0].size * min(operand.size for operand in call.inputs))


def _elimination(call: OpCall, n: int, sides: int) -> Work:
    return arithmetic(call, multiplications=1) if n == 1 else balanced(call, 2 * n**3 // 3 + 2 * sides * n**2)


@FORMULAS.of("inv")
def inv(call: OpCall) -> Work:
    count, n, _ = lapack.matrices(call)
    return count * _elimination(call, n, 1)


@FORMULAS.of("solve")
def solve(call: OpCall) -> Work:
    count, n, sides = lapack.systems(call)
    return count * _elimination(call, n, sides)


@FORMULAS.of("eig")
def eig(call: OpCall) -> Work:
    count, n, _ = lapack.matrices(call)
    return count * balanced(call, 30 * n**3)
