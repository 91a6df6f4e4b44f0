"""The program behaves inside a block as it does outside, and is still counted."""

import ctypes
import re
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest

from flopcal.harness.trace import _trace
from tests.harness.trace.support import HERE, block, build, compiler, exact, run_script


@pytest.fixture(scope="module")
def unwinding(tmp_path_factory):
    cxx = compiler("CXX", "c++")
    if not shutil.which(cxx[0]):
        pytest.skip("needs a C++ compiler")
    target = tmp_path_factory.mktemp("trace") / "unwinding.so"
    return ctypes.CDLL(str(build(target, HERE / "unwinding.cpp", using=cxx)))


def test_python_exceptions_and_generators(programs):
    def recurse():
        recurse()

    def work():
        with pytest.raises(RecursionError):
            recurse()
        for _ in (programs.add(2) for _ in range(5)):
            pass

    assert exact(work) == 10


def test_cxx_exceptions(unwinding):
    unwound = []
    assert exact(lambda: unwound.append(unwinding.throw_through(12))) == 12
    assert unwound == [12]


@pytest.mark.parametrize("cancelled", ["inside", "afterwards"])
def test_a_thread_asleep_in_its_cache_can_be_cancelled(unwinding, cancelled):
    with block():
        unwinding.start_reader()
        time.sleep(0.05)
        if cancelled == "inside":
            assert unwinding.cancel_reader() == 1
    if cancelled == "afterwards":
        assert unwinding.cancel_reader() == 1


def test_longjmp(programs):
    assert exact(programs.jump_out, 20) == 31


def test_switching_stacks(programs):
    assert exact(programs.switch_stacks, 50) == 150


def test_backtraces_are_the_native_ones(programs):
    native = programs.stack_depth()
    with block():
        assert programs.stack_depth() == native > 3


def test_errstate():
    ones, zeros = np.ones(9), np.zeros(9)
    with block():
        with np.errstate(divide="raise"), pytest.raises(FloatingPointError, match="divide by zero"):
            ones / zeros
        with np.errstate(all="raise"):
            assert (ones / ones).all()


def test_a_tracing_function_sees_the_same_lines(programs):
    def work():
        for count in range(3):
            programs.add(count)

    def lines():
        seen, previous = [], sys.gettrace()

        def tracer(frame, event, argument):
            seen.append((event, frame.f_lineno))
            return tracer

        sys.settrace(tracer)
        work()
        sys.settrace(previous)
        return seen

    native = lines()
    with block() as session:
        assert lines() == native
    assert session.reading().flops == 3


def test_coverage(script):
    pytest.importorskip("coverage")
    script("""
        import colorsys, coverage
        def covered():
            recorder = coverage.Coverage(data_file=None, include=colorsys.__file__, config_file=False)
            recorder.start()
            colorsys.rgb_to_hsv(0.1, 0.5, 0.3)
            recorder.stop()
            return sorted(recorder.get_data().lines(colorsys.__file__))
        with block():
            inside = covered()
        assert inside == covered() and len(inside) > 8
    """)


@pytest.mark.skipif(not shutil.which("gdb"), reason="needs gdb")
def test_a_debugger_stops_at_its_breakpoints(programs):
    commands = [
        "set breakpoint pending on",
        "break jump_out",
        "run",
        "break add",
        "continue",
        "delete",
        "continue",
    ]
    gdb = [
        "gdb",
        "-nx",
        "-batch",
        "-readnever",
        *(part for line in commands for part in ("-ex", line)),
        "--args",
    ]
    source = """
        print("first", exact(programs.add, 5), flush=True)
        print("stopped", *measure(programs.jump_out, 0).caveats, flush=True)
        print("last", exact(programs.jump_out, 0), flush=True)
    """
    done = run_script(source, programs, under=gdb)
    if "first" not in done.stdout and "Traceback" not in done.stderr:
        pytest.skip(f"gdb cannot run Python here: {done.stderr.strip()[-200:]}")
    assert "Breakpoint 1, " in done.stdout
    assert "Breakpoint 2, " in done.stdout
    assert "first 5" in done.stdout
    assert "stopped The counter lost control" in done.stdout
    assert "last 11" in done.stdout


@pytest.mark.parametrize("fatal", [0, 1])
def test_a_host_that_forbids_executable_memory_gets_a_message(script, fatal):
    done = script(f"""
        from flopcal.errors import BackendUnavailableError
        if programs.forbid_writable_code({fatal}) != 0:
            sys.exit(print("no seccomp"))
        try:
            trace.load()
        except BackendUnavailableError as error:
            print(error)
    """)
    if "no seccomp" in done.stdout:
        pytest.skip("a process cannot restrict itself here")
    assert "memory that is writable and executable" in done.stdout


def test_the_compiler_has_made_up_no_calls_into_libc():
    """In the dispatcher, libc's vector code would destroy the program's registers."""
    listing = subprocess.check_output(["nm", "--dynamic", "--undefined-only", _trace.__file__], text=True)
    assert "dl_iterate_phdr" in listing
    assert not re.findall(
        r"\b_*(mem\w+|bzero|bcmp|errno_location|tls_get_addr|stack_chk_fail|atomic_\w+)", listing
    )
