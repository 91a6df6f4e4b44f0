"""Turns the counts of a session's passes into FLOPs, and says what they lack."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from operator import attrgetter

from flopcal.harness.perf.counters import Tally
from flopcal.harness.perf.plan import Group, is_lookout
from flopcal.harness.perf.tables import Event


class PerfReading:
    """No PMU tells the classes apart as we do, and so none knows the mix."""

    by_class = None
    mix = None

    def __init__(self, passes: Sequence[tuple[Group, Tally]], caveats: Sequence[str] = ()) -> None:
        self._counts = [pair for group, tally in passes for pair in zip(group, tally.counts, strict=True)]
        self.flops = sum([event.weight * count for event, count in self._counts])
        self.caveats = (*caveats, *self._shortfalls([tally for _, tally in passes]))

    @property
    def by_precision(self) -> Mapping[str, int] | None:
        return self._by(attrgetter("precision"))

    @property
    def by_width(self) -> Mapping[str, int] | None:
        return self._by(attrgetter("width"))

    def _by(self, label_of: Callable[[Event], str | None]) -> dict[str, int] | None:
        flops: Counter[str] = Counter()
        for event, count in self._counts:
            if (label := label_of(event)) is None:
                return None
            flops[label] += event.weight * count
        return dict(+flops)

    def _shortfalls(self, tallies: Sequence[Tally]) -> Iterator[str]:
        for event, count in self._counts:
            if count and is_lookout(event):
                yield (
                    f"{event.precision or 'Some'} arithmetic is left out ({count:,} counts): its events "
                    "need a second pass, which repeatable=True allows."
                )
        bookkeeping = misplaced = 0
        for tally in tallies:
            bookkeeping += tally.bookkeeping
            misplaced += tally.misplaced
        if bookkeeping:
            yield (
                f"Up to {bookkeeping:,} FLOPs may be flopcal's own bookkeeping: threads that start inside a "
                "block share their parent's counters. Start them beforehand, or use the trace back end."
            )
        if misplaced:
            yield (
                f"Up to {misplaced:,} FLOPs may be listed under the wrong call, though the total has them: "
                "threads that start inside a block share their parent's counters."
            )
