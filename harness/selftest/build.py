"""Builds the self-test's loops. setup.py picks up `ffibuilder`."""

from pathlib import Path

from cffi import FFI

HERE = Path("src/flopcal/harness/selftest")

ffibuilder = FFI()
ffibuilder.cdef((HERE / "loops.h").read_text())
ffibuilder.set_source(
    "flopcal.harness.selftest._loops",
    '#include "common.h"',
    sources=sorted(map(str, HERE.glob("*.c"))),
    depends=sorted(map(str, HERE.glob("*.h"))),
    include_dirs=[str(HERE)],
    extra_compile_args=["-O2", "-Wall", "-Wextra", "-fvisibility=hidden"],
)
