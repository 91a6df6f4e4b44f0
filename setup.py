"""Builds the C parts. Everything else is declared in pyproject.toml."""

import platform
from pathlib import Path

import numpy
from setuptools import Extension, setup

PACKAGE = Path("src/flopcal")
TAP = PACKAGE / "counting/tap"

shims = [PACKAGE / "harness/perf/build.py", PACKAGE / "harness/selftest/build.py"]
if platform.machine() in ("x86_64", "aarch64"):
    shims.append(PACKAGE / "harness/trace/build.py")

tap = Extension(
    "flopcal.counting.tap._tap",
    sources=sorted(map(str, TAP.glob("*.c"))),
    depends=sorted(map(str, [*TAP.glob("*.h"), PACKAGE / "meter.h"])),
    include_dirs=[str(PACKAGE), numpy.get_include()],
    extra_compile_args=["-O2", "-Wall", "-Wextra", "-fvisibility=hidden"],
)

setup(
    ext_modules=[tap] if tap.sources else [],
    cffi_modules=[f"{script}:ffibuilder" for script in shims if script.exists()],
)
