"""Where there is no trace counter, the package installs and counts, and says why it cannot measure."""

import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[2]
ELSEWHERE = """
import platform, sys
platform.machine = lambda: "riscv64"
sys.modules["flopcal.harness.trace._trace"] = None
"""


def run_elsewhere(source):
    command = [sys.executable, "-c", ELSEWHERE + textwrap.dedent(source)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def test_the_build_leaves_out_only_the_trace_counter():
    done = run_elsewhere("""
        import runpy, setuptools
        setuptools.setup = lambda ext_modules, cffi_modules: print(ext_modules[0].name, *cffi_modules)
        runpy.run_path("setup.py")
    """)
    assert done.returncode == 0, done.stderr
    assert [part in done.stdout for part in ("tap", "perf", "selftest", "trace")] == [True, True, True, False]


def test_count_works_and_measure_says_why_it_cannot():
    done = run_elsewhere("""
        import flopcal, numpy
        with flopcal.count() as counter:
            numpy.ones((4, 5)) @ numpy.ones((5, 6))
        print(counter.flops)
        try:
            flopcal.measure(print, backend="trace")
        except flopcal.FlopcalError as error:
            print(error)
    """)
    assert done.returncode == 0, done.stderr
    flops, reason = done.stdout.splitlines()
    assert int(flops) == 2 * 4 * 5 * 6
    assert "x86-64 and aarch64" in reason
    assert "riscv64" in reason
