"""Builds the shim over perf_event_open. setup.py picks up `ffibuilder`."""

from pathlib import Path

from cffi import FFI

PACKAGE = Path("src/flopcal")
HERE = PACKAGE / "harness/perf"

ffibuilder = FFI()
ffibuilder.cdef((HERE / "shim.h").read_text())
ffibuilder.set_source(
    "flopcal.harness.perf._shim",
    '#include "internal.h"',
    sources=sorted(map(str, HERE.glob("*.c"))),
    depends=sorted(map(str, [*HERE.glob("*.h"), PACKAGE / "meter.h"])),
    include_dirs=[str(HERE), str(PACKAGE)],
    extra_compile_args=["-O2", "-Wall", "-Wextra", "-fvisibility=hidden"],
)
