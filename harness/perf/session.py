"""One measurement with the hardware counters: a start and a stop for each pass."""

import threading
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from flopcal.errors import CountersLostError, MeasurementError
from flopcal.harness.children import ChildWatch, descendants
from flopcal.harness.perf.counters import Counters, Tally
from flopcal.harness.perf.plan import Group
from flopcal.harness.perf.reading import PerfReading

_FORKED = "The block began in the parent process, which counts this one's work; here the figure is empty."


class PerfSession:
    #: The child processes as of the outermost block. Younger ones inherit its counters.
    _uncounted: ClassVar[tuple[int, ...]] = ()

    def __init__(self, passes: Sequence[Counters], on_loss: Callable[[Group], None]) -> None:
        self.passes = len(passes)
        self._counters = passes
        self._on_loss = on_loss
        self._done: list[tuple[Group, Tally]] = []
        self._caveats: tuple[str, ...] = ()
        self._open: tuple[Any, int, ChildWatch] | None = None

    def start(self) -> None:
        if self._open or len(self._done) == self.passes:
            raise MeasurementError("this session has no pass left to start")
        counters = self._counters[len(self._done)]
        block = counters.start()
        if block.outermost and block.counted.missed_ns > 0 and not block.counted.running_ns:
            counters.stop(block)
            raise self._loss(counters.group, "the counters are taken, so the block has not run")
        if block.outermost:
            PerfSession._uncounted = descendants()
        self._open = block, threading.get_ident(), ChildWatch(self._uncounted)

    def stop(self) -> None:
        if not self._open:
            raise MeasurementError("this session has no pass to stop")
        (block, starter, children), self._open = self._open, None
        counters = self._counters[len(self._done)]
        tally = counters.stop(block)
        if tally is None:
            self._caveats += (_FORKED,)
            tally = Tally([0] * len(counters.group), 0, 0, 0, 0)
        elif starter != threading.get_ident():
            raise MeasurementError("a block must end on the thread that began it")
        elif not tally.whole:
            share = 100 * tally.running_ns // max(tally.running_ns + tally.missed_ns, 1)
            raise self._loss(
                counters.group, f"the counters ran for {share}% of the block, and are never scaled"
            )
        else:
            self._caveats += children.caveats()
        self._done.append((counters.group, tally))

    def reading(self) -> PerfReading:
        if len(self._done) < self.passes:
            raise MeasurementError(f"only {len(self._done)} of the session's {self.passes} passes are whole")
        return PerfReading(self._done, tuple(dict.fromkeys(self._caveats)))

    def _loss(self, group: Group, what: str) -> CountersLostError:
        self._on_loss(group)
        return CountersLostError(
            f"{what}: another profiler is using them, or a thread left the cores that have the FLOP events. "
            "Stop the profiler, allow smaller groups with repeatable=True, or use the trace back end."
        )
