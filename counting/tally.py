"""Prices a ledger's rows, each when it changes, and makes records of them."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from flopcal.counting.convention import Convention
from flopcal.counting.opcall import CUSTOM, OpCall
from flopcal.counting.record import Record
from flopcal.counting.tap import _tap, reading
from flopcal.counting.tap.reading import Site

UNKNOWN_FILE = "<unknown>"


class _Part(NamedTuple):
    """Equal calls of one row."""

    call: OpCall
    times: int
    flops: int | None
    has_work: bool


@dataclass(slots=True)
class _Row:
    index: int
    item: Any  # the call, as the tap described it
    site: Site
    parts: tuple[_Part, ...] = ()
    measured: int = 0
    costs: tuple[int, ...] = ()
    flops: int = 0  # its share of the total


class Tally:
    """Everything here is bookkeeping, to be called with the meters paused."""

    def __init__(
        self, convention: Convention, keeps: Callable[[Site], bool], *, each_call: bool, sample_values: bool
    ) -> None:
        self.ledger = _tap.Ledger(each_call, sample_values)
        self.convention = convention
        self.problems: dict[str, None] = {}  # sentences, in the order in which they arose
        self._keeps = keeps
        self._rows: dict[int, _Row | None] = {}
        self._shared: dict[Any, Any] = {}
        self._prices: dict[OpCall, int | None] = {}
        self._flops = 0
        self._lock = threading.RLock()

    def flops(self) -> int:
        """The total so far, at a cost that follows the rows that changed since the last time."""
        with self._lock:
            while change := self.ledger.next_change():
                self._apply(*change)
            return self._flops

    def records(self, *, metered: bool) -> list[Record]:
        with self._lock:
            self.flops()
            return [record for row in self._rows.values() if row for record in self._records(row, metered)]

    def _apply(self, index: int, times: int, measured: int, amount: int, costs: tuple[int, ...]) -> None:
        if index not in self._rows:
            item, _, site = (self._shared.setdefault(part, part) for part in self.ledger.key(index))
            self._rows[index] = _Row(index, item, Site(*site)) if self._keeps(Site(*site)) else None
        row = self._rows[index]
        if row is None:
            return
        row.measured, row.costs = measured, costs
        row.parts = tuple(self._parts(row, times, amount))
        flops = sum(part.flops or 0 for part in row.parts)
        self._flops += flops - row.flops
        row.flops = flops

    def _parts(self, row: _Row, times: int, amount: int) -> Iterator[_Part]:
        """Calls whose amounts varied become two kinds, just below and just above the mean, with the same sum."""
        each, extra = divmod(amount, times)
        for share, calls in ((each, times - extra), (each + 1, extra)):
            found = (
                reading.read(row.item, share, row.site.numpy_code, row.site.library_code) if calls else None
            )
            if found is None:
                continue
            if found.call.variant == CUSTOM:
                yield _Part(found.call, calls, row.costs[0] if row.costs else 0, True)
                continue
            price = self._price(found.call) if found.has_work else 0
            if price is None and row.site.importing:
                yield _Part(found.call, calls, 0, False)
            else:
                yield _Part(found.call, calls, price and price * calls, found.has_work)

    def _price(self, call: OpCall) -> int | None:
        if call not in self._prices:
            try:
                self._prices[call] = self.convention.price(call)
            except Exception as error:  # a user's formula can raise anything
                self._prices[call] = None
                self.problems[f"The formula for {call.op} failed: {error!r}."] = None
        return self._prices[call]

    def _records(self, row: _Row, metered: bool) -> Iterator[Record]:
        measured, times = row.measured, sum(part.times for part in row.parts)
        for part in row.parts:
            share = measured * part.times // times
            measured, times = measured - share, times - part.times
            if not part.has_work and not share:
                continue
            read, written = row.costs[1:] or (part.times * size for size in _traffic(part.call))
            yield Record(
                part.call,
                part.times,
                part.flops,
                read,
                written,
                row.site.file or UNKNOWN_FILE,
                row.site.line,
                row.site.scope.names if row.site.scope else (),
                share if metered else None,
                self._values(row)[: len(part.call.inputs)],
            )

    def _values(self, row: _Row) -> tuple[tuple[float, ...], ...]:
        samples = (np.frombuffer(data, dtype) for dtype, data in self.ledger.samples(row.index))
        with np.errstate(all="ignore"):
            wide = [sample.astype(complex if sample.dtype.kind == "c" else float) for sample in samples]
        return tuple(tuple(sample.view(float).tolist()) for sample in wide)


def _traffic(call: OpCall) -> tuple[int, int]:
    """Bytes read and written, if each operand is passed over once."""
    if call.op.endswith(".at"):
        touched = call.param("selected", 0) * call.inputs[0].itemsize
        return touched + sum(operand.nbytes for operand in call.inputs[1:]), touched
    return sum(operand.nbytes for operand in call.inputs), sum(operand.nbytes for operand in call.outputs)
