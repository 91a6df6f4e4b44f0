"""Runs under qemu, for test_instruction_log.py. Prints as JSON where the numerical libraries lie and, given
`run`, the counter's mix for each workload. Each also runs natively, between two calls of a marker."""

import ctypes
import json
import re
import sys
from pathlib import Path

import numpy as np
import numpy.linalg
from numpy.fft._pocketfft_umath import fft

from flopcal.harness.rule import STANDARD
from flopcal.harness.trace import load

MARKER = ctypes.CDLL("libm.so.6").fegetexcept


def libraries():
    """(start, end, offset, path) of their code."""
    mappings = re.findall(r"(\w+)-(\w+) r-xp (\w+) \S+ \S+ +(\S+)", Path("/proc/self/maps").read_text())
    return [
        (*(int(number, 16) for number in numbers), path)
        for *numbers, path in mappings
        if re.search(r"/numpy(\.libs)?/|/libm\.so|/libgcc_s", path)
    ]


def workloads():
    """None passes a Python number, since the interpreter's own arithmetic is not logged."""
    values = np.sin(np.arange(1.0, 64 * 64 + 1) ** 2)
    line, square, large = values[:301], values[: 23 * 23].reshape(23, 23), values.reshape(64, 64)
    singles, halves, complexes = (large.astype(dtype) for dtype in ("float32", "float16", "complex128"))
    others = singles.T.copy()
    return {
        "arithmetic": lambda: np.sqrt(abs(line + line * line / line)),
        "reductions": lambda: (line.sum(), line.max(), line @ line, np.round(line)),
        "elementary": lambda: (np.sin(line), np.exp(singles[0]), np.tanh(singles[1]), np.cos(singles[2])),
        "float16": lambda: halves[0] * halves[1],
        "float64 products": lambda: (square @ square, square @ square[0]),
        "float32 product": lambda: singles @ others,
        "complex product": lambda: complexes[:9] @ complexes[:, :7],
        "inverse": lambda: np.linalg.inv(square),
        "svd": lambda: np.linalg.svd(square[:9, :9]),
        "fft": lambda: fft(complexes[0, :60], values[0], out=np.empty(60, complex)),
    }


def counted(work):
    work()  # the first call may fill tables
    MARKER()
    work()
    MARKER()
    session = load().open(STANDARD, repeatable=False)
    session.start()
    work()
    session.stop()
    reading = session.reading()
    return {"mix": list(reading.mix.items()), "caveats": reading.caveats}


if __name__ == "__main__":
    report = {"libraries": libraries(), "marker": ctypes.cast(MARKER, ctypes.c_void_p).value}
    if sys.argv[1] == "run":
        np.seterr(all="ignore")  # qemu raises false flags in SME code
        report["workloads"] = {name: counted(work) for name, work in workloads().items()}
    print(json.dumps(report))
