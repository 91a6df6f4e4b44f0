"""What a counter knows about one or more equal calls made from one place."""

from dataclasses import dataclass

from flopcal.counting.opcall import OpCall


@dataclass(frozen=True, slots=True)
class Record:
    """Totals are over all `times` calls."""

    call: OpCall
    times: int
    flops: int | None  # analytic; None where there is no formula
    bytes_read: int
    bytes_written: int
    file: str  # the user's line, not ours or NumPy's
    line: int
    scope: tuple[str, ...]  # outermost first
    measured: int | None = None  # with a meter: work retired inside these calls
    values: tuple[tuple[float, ...], ...] = ()  # when sampling: some values of each input, taken before the call
