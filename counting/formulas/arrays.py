"""Textbook counts of products, and of NumPy's other compiled array functions."""

from math import prod

from flopcal.counting.formulas.work import Formulas, Work, arithmetic
from flopcal.counting.opcall import OpCall

FORMULAS = Formulas()
PRODUCTS = ("matmul", "dot", "inner", "vdot", "matvec", "vecmat", "vecdot")


def inner_length(call: OpCall) -> int:
    """The number of terms in each element of a product."""
    left = call.inputs[0]
    return left.size if call.op == "vdot" else left.shape[-1]


def einsum_terms(call: OpCall) -> tuple[int, bool]:
    """The number of terms in all, and whether any index is summed over."""
    labels, output = call.param("subscripts").split("->")
    lengths: dict[str, int] = {}
    for term, operand in zip(labels.split(","), call.inputs, strict=True):
        for label, length in zip(term, operand.shape, strict=True):
            if lengths.get(label, 1) == 1:
                lengths[label] = length
    return prod(lengths.values()), any(label not in output for label in lengths)


@FORMULAS.of(*PRODUCTS)
def product(call: OpCall) -> Work:
    elements = call.outputs[0].size
    if call.variant == "scale":
        return arithmetic(call, multiplications=elements)
    if call.variant == "syrk":
        order = call.inputs[0].shape[-2]
        elements = elements // order * (order + 1) // 2 if order else 0
    terms = elements * inner_length(call)
    return arithmetic(call, multiplications=terms, additions=terms)


@FORMULAS.of("einsum")
def einsum(call: OpCall) -> Work:
    terms, summed = einsum_terms(call)
    if len(call.inputs) == 1:
        return arithmetic(call, additions=max(terms - call.outputs[0].size, 0))
    return arithmetic(call, multiplications=(len(call.inputs) - 1) * terms, additions=terms * summed)


@FORMULAS.of("correlate")
def correlate(call: OpCall) -> Work:
    """Only the terms where the two arrays overlap."""
    shorter, longer = sorted(operand.size for operand in call.inputs)
    left_out = longer + shorter - 1 - call.outputs[0].size  # ends of the full result, of 1, 2, ... terms
    terms = shorter * longer - sum(end * (end + 1) // 2 for end in (left_out // 2, left_out - left_out // 2))
    return arithmetic(call, multiplications=terms, additions=terms)


@FORMULAS.of("interp")
def interp(call: OpCall) -> Work:
    """A slope for each interval, or for each point if those are fewer; then slope × (x - x0) + y0."""
    points, parts = call.inputs[0].size, 2 if call.is_complex else 1
    slopes = min(points, max(call.inputs[1].size - 1, 0))
    return Work(parts * points, points + (1 + 2 * parts) * slopes)


@FORMULAS.of("bincount")
def bincount(call: OpCall) -> int:
    return call.inputs[0].size


@FORMULAS.of("arange")
def arange(call: OpCall) -> Work:
    """start + i × step."""
    return Work(call.outputs[0].size * (2 if call.is_complex else 1))


@FORMULAS.of("sort", "argsort", "partition", "argpartition", "argmax", "argmin", "searchsorted", "astype")
def no_arithmetic(call: OpCall) -> int:
    return 0
