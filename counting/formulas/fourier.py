"""The usual figure for a Fourier transform of any length. It is nominal, so fma does not change it."""

from math import log2

from flopcal.counting.formulas.work import Formulas
from flopcal.counting.opcall import OpCall

FORMULAS = Formulas()


def transforms(count: int, points: int, *, real: bool) -> int:
    return count * round((2.5 if real else 5) * points * log2(max(points, 1)))


@FORMULAS.of("fft", "ifft", "rfft", "irfft")
def fft(call: OpCall) -> int:
    result = call.outputs[0]
    rows = result.size // max(result.shape[call.param("axis")], 1)
    return transforms(rows, call.param("n"), real="rfft" in call.op)
