"""Fourier transforms: a constant for each kind of pass, and for the plan, which NumPy makes on every call."""

from flopcal.calibration.models.forms.iteration import broadcast, unbuffered_runs
from flopcal.calibration.models.forms.passes import COMPLEX_COUNTS, PLAN_COUNTS, REAL_COUNTS, plan
from flopcal.calibration.models.part import Form, Key, Part
from flopcal.calibration.models.vocabulary import Vocabulary
from flopcal.counting.opcall import OpCall

_VECTOR_BYTES = 16  # pocketfft is built for the baseline CPU, whatever this one has
_CHIRP = ("chirp", "chirp_padded", "chirp_plan", "chirp_plan_padded", "lone_chirp")


def _form(counts: tuple[str, ...]) -> Form:
    """Rows go through in vectors as far as they can. The `lone_` terms are what the others cost more."""
    usual = (*(name for name in counts if name.endswith("nominal")), *PLAN_COUNTS, "scaled", _CHIRP[1])
    degrees = dict.fromkeys((*usual, *_CHIRP, *counts, *(f"lone_{name}" for name in counts)), 1)
    return Form("formula", Vocabulary(degrees, (), 1, usual, most_terms=32), drift=0.003)


COMPLEX, REAL = _form(COMPLEX_COUNTS), _form((*REAL_COUNTS, *COMPLEX_COUNTS))


def transform(call: OpCall) -> list[Part]:
    (signal,), (result,) = call.inputs, call.outputs
    length, axis, real = call.param("n"), call.param("axis"), "rfft" in call.op
    batches = _batches(call)
    rows = result.size // result.shape[axis] // batches
    needed = length // 2 + 1 if call.op == "irfft" else length
    lanes = _VECTOR_BYTES // (4 if call.dtype in ("float32", "complex64") else 8)
    lone = rows % lanes if signal.shape[axis] >= needed else rows  # padded rows go one by one
    form = REAL if real else COMPLEX
    counts = _counts(form, length, real, rows, lone) | {"scaled": rows * length * bool(call.param("scaled"))}
    return [Part(Key(call.op, call.dtype), form, counts, batches)]


def _counts(form: Form, length: int, real: bool, rows: int, lone: int) -> dict[str, float]:
    assert form.vocabulary is not None
    found = plan(length, real)
    counts: dict[str, float] = {**dict.fromkeys(form.vocabulary.degrees, 0), "n": length, **found.setup}
    if found.padded:
        chirps = (rows * length, rows * found.padded, length, found.padded, lone * length)
        counts.update(zip(_CHIRP, chirps, strict=True))
        rows, lone = 2 * rows + 1, 2 * lone + 1  # there and back, and the chirp once
    for name, count in found.passes.items():
        counts[name], counts[f"lone_{name}"] = rows * count, lone * count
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
