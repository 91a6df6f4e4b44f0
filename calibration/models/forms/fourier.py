"""Fourier transforms: a constant for each kind of pass, and for the plan, which NumPy makes on every call."""

from dataclasses import replace
from math import prod

from flopcal.calibration.models.forms.iteration import broadcast, unbuffered_runs
from flopcal.calibration.models.forms.passes import COMPLEX_COUNTS, PLAN_COUNTS, REAL_COUNTS, plan
from flopcal.calibration.models.part import Form, Key, Part
from flopcal.calibration.models.vocabulary import Vocabulary
from flopcal.counting.opcall import OpCall

_VECTOR_BYTES = 16  # pocketfft is built for the baseline CPU, whatever this one has


def _form(counts: tuple[str, ...]) -> Form:
    """Rows go through in vectors as far as they can. The `lone_` terms are what the others cost more."""
    usual = (*(name for name in counts if name.endswith("nominal")), *PLAN_COUNTS, "scaled", "chirp")
    further = (
        "points",
        "lone_points",
        "chirp_plan",
        "lone_chirp",
        *counts,
        *(f"lone_{name}" for name in counts),
    )
    degrees = dict.fromkeys((*usual, *further), 1)
    return Form("formula", Vocabulary(degrees, (), 1, usual, most_terms=32), drift=0.003)


COMPLEX, REAL = _form(COMPLEX_COUNTS), _form((*REAL_COUNTS, *COMPLEX_COUNTS))
KEPT_PLAN = replace(COMPLEX, optional=True, paid_once=True)


def transform(call: OpCall) -> list[Part]:
    (signal,), (result,) = call.inputs, call.outputs
    length, axis, real = call.param("n"), call.param("axis"), "rfft" in call.op
    batches = _batches(call)
    rows = result.size // result.shape[axis] // batches
    needed = length // 2 + 1 if call.op == "irfft" else length
    lone = _lone(call, rows) if signal.shape[axis] >= needed else rows  # padded rows go one by one
    counts = _planned(_passes(length, real, rows, lone, call.param("scaled")), length, real)
    return [Part(Key(call.op, call.dtype), REAL if real else COMPLEX, counts, batches)]


def scipy_transform(call: OpCall) -> list[Part]:
    """One transform for each axis. With real data, the last is real and the others are of half the array."""
    kind = "rfft" if call.variant == "real input" else call.op.removeprefix("scipy.fft.")
    shape = list((call.outputs if kind == "irfft" else call.inputs)[0].shape)
    complex_dtype = "complex64" if call.dtype in ("float32", "complex64") else "complex128"
    key, parts = Key(f"scipy.fft.{kind}", call.dtype), []
    for axis in reversed(call.param("axes")):
        length, rows = shape[axis], prod(shape) // shape[axis]
        real = key.routine not in ("scipy.fft.fft", "scipy.fft.ifft")
        counts = _passes(length, real, rows, _lone(call, rows), call.param("scaled") and not parts)
        planning = _planned(_passes(length, real=False, rows=0, lone=0, scaled=False), length, real)
        parts.append(Part(key, REAL if real else COMPLEX, counts))
        parts.append(Part(Key("fft", "complex128"), KEPT_PLAN, planning))
        if key.routine.endswith("rfft"):
            shape[axis] = length // 2 + 1
            key = Key("scipy.fft.ifft" if kind == "irfft" else "scipy.fft.fft", complex_dtype)
    return parts


def _lone(call: OpCall, rows: int) -> int:
    return rows % (_VECTOR_BYTES // (4 if call.dtype in ("float32", "complex64") else 8))


def _passes(length: int, real: bool, rows: int, lone: int, scaled: bool) -> dict[str, float]:
    vocabulary, found = (REAL if real else COMPLEX).vocabulary, plan(length, real)
    counts: dict[str, float] = dict.fromkeys(vocabulary.degrees, 0)
    counts |= {"n": length, "points": rows * length, "lone_points": lone * length}
    counts["scaled"] = rows * length * bool(scaled and not found.padded)  # Bluestein's method always scales
    if found.padded:
        counts |= {
            "chirp": rows * (2 * length + found.padded),
            "lone_chirp": lone * (2 * length + found.padded),
        }
        rows, lone = 2 * rows, 2 * lone  # there and back
    for name, count in found.passes.items():
        counts[name], counts[f"lone_{name}"] = rows * count, lone * count
    return counts


def _planned(counts: dict[str, float], length: int, real: bool) -> dict[str, float]:
    """With the making of the plan, which for Bluestein's method includes a transform of the chirp."""
    found = plan(length, real)
    counts |= found.setup
    if found.padded:
        counts["chirp_plan"] = length
        for name, count in found.passes.items():
            counts[name] += count
            counts[f"lone_{name}"] += count
    return counts


def _batches(call: OpCall) -> int:
    """The loop takes one evenly spaced batch of rows at a time, and plans anew for each."""
    axis = call.param("axis")
    signal, result = (
        operand._replace(shape=_without(operand.shape, axis), strides=_without(operand.strides, axis))
        for operand in (call.inputs[0], call.outputs[0])
    )
    return unbuffered_runs(result.shape, [broadcast(signal, result.shape), broadcast(result, result.shape)])


def _without(axes: tuple[int, ...], axis: int) -> tuple[int, ...]:
    return axes[:axis] + axes[axis + 1 :]
