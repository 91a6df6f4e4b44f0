"""Counts, rules, nesting and the life of a session."""

import gc
import threading

import numpy as np
import pytest

from flopcal.errors import MeasurementError
from flopcal.harness.rule import STANDARD, Operation, Rule
from flopcal.harness.selftest.loops import runnable_loops
from flopcal.harness.trace._trace import lib
from tests.harness.trace.support import block, exact, measure, open_session

SCALAR_ADD = Operation("add", "float64", "scalar")


def test_an_empty_block_measures_nothing():
    reading = measure(lambda: None)
    assert (reading.flops, reading.mix, reading.caveats) == (0, {}, ())


def test_a_reading_breaks_its_flops_down(programs):
    reading = measure(programs.add, 1234)
    assert reading.flops == 1234
    assert reading.mix == {SCALAR_ADD: 1234}
    assert reading.by_class == {"add": 1234}
    assert reading.by_precision == {"float64": 1234}
    assert reading.by_width == {"scalar": 1234}


def test_every_assembly_loop_that_this_cpu_can_run_is_counted_exactly():
    assert runnable_loops()
    for loop in runnable_loops():
        short, long = measure(loop.run, 10), measure(loop.run, 1010)
        added = {key: lanes - short.mix.get(key, 0) for key, lanes in long.mix.items()}
        expected = {} if loop.role == "integer" else {loop.operation: 1000 * loop.lanes}
        assert {key: lanes for key, lanes in added.items() if lanes} == expected, loop
        assert long.flops - short.flops == 1000 * loop.flops, loop


def test_any_rule_can_be_applied(programs):
    triple = Rule.of("triple", {"add": 3}, x87=False)
    special = Rule.of("special", {"add": 3}, x87=False, exceptions={SCALAR_ADD: 5})
    assert measure(programs.add, 10, rule=triple).flops == 30
    assert measure(programs.add, 10, rule=special).by_width == {"scalar": 50}
    ignoring = measure(programs.add, 10, rule=Rule.of("products", {"mul": 1}, x87=False))
    assert (ignoring.flops, ignoring.by_class, ignoring.by_precision) == (0, {"add": 10}, {})


def test_the_total_is_the_rule_applied_to_the_mix():
    matrix = np.random.default_rng(0).standard_normal((20, 20))
    reading = measure(lambda: (np.linalg.svd(matrix), np.exp(matrix.astype("float32")), np.longdouble(2) / 3))
    assert len(reading.mix) > 8
    assert reading.flops == STANDARD.flops(reading.mix) == sum(reading.by_width.values())


def test_results_are_bit_identical():
    matrix = np.random.default_rng(1).standard_normal((48, 48))

    def results():
        arrays = np.sin(matrix), matrix @ matrix, np.linalg.svd(matrix)[1], np.fft.fft(matrix)
        return [array.tobytes() for array in arrays]

    with block():
        inside = results()
    assert inside == results()


def test_blocks_nest_and_add_nothing_to_the_outer_one(programs):
    with block() as outer:
        programs.add(1)
        with block() as middle:
            programs.add(20)
            assert measure(programs.add, 300).by_class == {"add": 300}
        programs.add(4000)
    assert (middle.reading().flops, outer.reading().flops) == (320, 4321)


def test_blocks_may_close_in_any_order(programs):
    first, second = open_session(), open_session()
    first.start()
    programs.add(1)
    second.start()
    programs.add(20)
    first.stop()
    programs.add(300)
    second.stop()
    assert (first.reading().flops, second.reading().flops) == (21, 320)


def test_the_thread_goes_back_to_native_code():
    with block():
        assert lib.trace_inside()
    assert not lib.trace_inside()


def test_a_dropped_session_closes_itself():
    open_session().start()
    gc.collect()
    assert not lib.trace_inside()


def test_leaving_on_another_thread_raises_and_closes_the_block(programs):
    session, errors = open_session(), []

    def leave():
        with pytest.raises(MeasurementError, match="thread that started it") as caught:
            session.stop()
        errors.append(caught.value)

    session.start()
    thread = threading.Thread(target=leave)
    thread.start()
    thread.join()
    assert errors
    assert not lib.trace_inside()
    with pytest.raises(MeasurementError, match="thread that started it"):
        session.reading()
    assert exact(programs.add, 5) == 5


def test_a_session_is_used_once_and_in_order():
    session = open_session()
    with pytest.raises(MeasurementError, match="not been started"):
        session.stop()
    session.start()
    with pytest.raises(MeasurementError, match="not been stopped"):
        session.reading()
    session.stop()
    with pytest.raises(MeasurementError, match="only once"):
        session.start()


def test_many_measurements_do_not_grow_memory(script):
    script("""
        def pages():
            return [int(count) for count in Path("/proc/self/statm").read_text().split()[:2]]
        for _ in range(500):
            exact(programs.add, 3)
        before = pages()
        assert {exact(programs.add, 3) for _ in range(20_000)} == {3}
        assert all(now - then <= 64 for now, then in zip(pages(), before)), (before, pages())
    """)
