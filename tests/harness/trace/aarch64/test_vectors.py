"""SVE, SME and bfloat16, with counts worked out from the architecture's definitions."""

import ctypes
import random

import pytest

from flopcal.harness.rule import Operation
from flopcal.harness.trace.aarch64 import name_instruction
from tests.harness.trace.aarch64.cpu import needs, set_vector_bits, vector_bits
from tests.harness.trace.support import exact, measure

MODES = [
    pytest.param(False, marks=needs("SVE"), id="SVE"),
    pytest.param(True, marks=needs("SME"), id="streaming"),
]


def additions(bits, vectors):
    return {Operation("add", "float32", str(bits)): vectors * bits // 32}


@pytest.mark.parametrize("streaming", MODES)
def test_whole_vectors_survive_the_dispatcher(vectors, streaming):
    before = random.Random(0).randbytes(34 * vector_bits(streaming) // 8)
    after = ctypes.create_string_buffer(len(before))
    assert exact(vectors.carry_vectors, before, after, streaming) == 0
    assert after.raw == before


@pytest.mark.parametrize("streaming", MODES)
def test_lanes_that_are_switched_off_count_too(vectors, streaming):
    assert measure(vectors.add_vectors, 10, streaming).mix == additions(vector_bits(streaming), 10)


@needs("SVE", "SME")
def test_one_loop_in_both_modes(vectors):
    reading = measure(lambda: [vectors.add_vectors(5, streaming) for streaming in (False, True) * 3])
    assert reading.flops == 15 * (vector_bits() + vector_bits(streaming=True)) // 32


@needs("SVE")
def test_a_change_of_vector_length(vectors):
    original = vector_bits()
    try:
        for wanted in (128, 512, 256, 128, 2048):
            bits = set_vector_bits(wanted)
            assert measure(vectors.add_vectors, 7, False).mix == additions(bits, 7)
    finally:
        set_vector_bits(original)


@needs("SVE")
def test_reductions(vectors):
    """A tree over n elements, then a chain that also takes in a scalar."""
    elements = vector_bits() // 64
    assert exact(vectors.reduce_vector) == (elements - 1) + elements


@needs("bfloat16")
def test_bfloat16_products(vectors):
    """2×4 by 4×2, and four widening products; two sums of two products."""
    assert measure(vectors.bfloat16_products).mix == {
        Operation("fma", "bfloat16", "128"): 16 + 4,
        Operation("fma", "bfloat16", "64"): 4,
    }


@needs("SME")
def test_outer_products(vectors):
    bits = vector_bits(streaming=True)
    assert measure(vectors.outer_products).mix == {
        Operation("fma", "float32", str(bits)): (bits // 32) ** 2,
        Operation("fma", "bfloat16", str(bits)): 2 * (bits // 32) ** 2,
    }


def test_arithmetic_that_cannot_be_classed_is_a_caveat(cases):
    (caveat,) = measure(cases.try_newer_arithmetic).caveats
    assert "left out" in caveat


def test_instructions_are_named():
    assert name_instruction(bytes.fromhex("0028601e") + bytes(12)) == "fadd"
    assert name_instruction(b"\xff" * 16) == "0xffffffff"
