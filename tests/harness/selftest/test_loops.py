"""The loops hold what they claim to: by a disassembler, and by the trace counter."""

import platform

import pytest

from flopcal.harness import trace
from flopcal.harness.rule import CLASSES, STANDARD, Rule
from flopcal.harness.selftest._loops import ffi
from flopcal.harness.selftest.loops import every_loop, peak_loop, runnable_loops
from flopcal.harness.selftest.verdict import check_backend

pytestmark = pytest.mark.skipif(not runnable_loops(), reason="there are no loops for this architecture")


def body_of(loop):
    """The instructions between the target of the backward branch and the loop's counter."""
    import iced_x86

    code = ffi.buffer(ffi.cast("char *", loop.run), 400)[:]
    seen = []
    for instruction in iced_x86.Decoder(64, code):
        if instruction.is_jcc_short_or_near:
            return [each for each in seen if each.ip >= instruction.near_branch_target][:-1]
        seen.append(instruction)
    raise AssertionError(f"{loop} has no branch")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="reads x86-64 code")
def test_every_x86_loop_repeats_its_instruction_even_where_this_cpu_cannot_run_it():
    import iced_x86

    from tests.harness.trace.x86_64.oracle import work_of

    formatter = iced_x86.Formatter(iced_x86.FormatterSyntax.INTEL)
    formatter.use_pseudo_ops = True
    for loop in every_loop():
        body = body_of(loop)
        assert [formatter.format_mnemonic(instruction) for instruction in body] == [loop.mnemonic] * 12, loop
        assert bool(body[0].op_mask) == (loop.role == "masked"), loop
        assert len({instruction.op0_register for instruction in body}) == (
            12 if loop.role == "full rate" else 1
        )
        assert work_of(body[0]) == ({} if loop.role == "integer" else {loop.operation: loop.lanes / 12}), loop


def test_add_and_fma_are_probed_at_every_width_and_precision():
    shapes = {
        kind: {loop.operation[1:] for loop in every_loop() if loop.operation.kind == kind} for kind in CLASSES
    }
    assert all(shapes.values())
    assert {shape for shape in shapes["add"] if shape[1] != "x87"} <= shapes["fma"]
    assert len(shapes["add"]) >= 10


def test_the_trace_counter_finds_in_each_loop_exactly_its_lanes():
    for loop in runnable_loops():
        session = trace.load().open(STANDARD, repeatable=False)
        session.start()
        loop.run(7)
        session.stop()
        assert session.reading().mix == (
            {} if loop.role == "integer" else {loop.operation: 7 * loop.lanes}
        ), loop


def test_the_self_test_gives_back_the_rule_that_a_counter_applies():
    rule = Rule.of(
        "odd", {"add": 1, "mul": 1, "div": 1, "sqrt": 1, "fma": 2, "round": 3, "compare": 1}, x87=False
    )
    outcome = check_backend(trace.load(), rule)
    assert (outcome.failure, outcome.rule("seen"), outcome.rule("seen").name) == (None, rule, "seen")


def test_the_peak_loop_is_the_widest_at_full_rate():
    single, double = peak_loop("float32"), peak_loop("float64")
    assert (single.role, single.flops) == ("full rate", 2 * double.flops)
    assert double.flops == max(
        loop.flops for loop in runnable_loops() if loop.operation.precision == "float64"
    )
    assert peak_loop("float80") is None
