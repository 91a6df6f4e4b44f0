"""The Python face of the shim: a group of events that can be started and stopped."""

import errno
import os
from typing import Any, NamedTuple

from flopcal.errors import MeasurementError
from flopcal.harness.perf._shim import ffi, lib
from flopcal.harness.perf.diagnosis import CountersUnavailableError, refusal
from flopcal.harness.perf.host import Host, Pmu
from flopcal.harness.perf.plan import Group

_BLOCK = ffi.typeof("block *")
_OWN_REFUSALS = {
    lib.OTHER_EVENTS_OPEN: ("a block that counts other events is open, and holds the counters", ""),
    lib.THREADS_UNSETTLED: ("threads start faster than counters can be opened on them", ""),
    lib.THREADS_UNLISTED: ("/proc/self/task does not list this process's threads", "Mount /proc."),
    lib.NO_ALLOWED_CPU: (
        "this process may run only on cores that lack the FLOP events",
        "Give it a performance core, with taskset or in its cpuset.",
    ),
}


class Tally(NamedTuple):
    """What a group counted between start and stop. shim.h explains the fields."""

    counts: list[int]
    running_ns: int
    missed_ns: int
    bookkeeping: int
    misplaced: int

    @property
    def whole(self) -> bool:
        """The calling thread ran, so some time must have passed; other threads may have slept throughout."""
        return self.missed_ns <= 0 < self.running_ns


class Counters:
    """One group, on every thread or on the calling one alone. Only an open block holds descriptors."""

    def __init__(self, host: Host, pmu: Pmu, group: Group, *, all_threads: bool) -> None:
        self.group = group
        self._host = host
        self._request = ffi.new(
            "group_request *",
            {
                "type": pmu.type,
                "size": len(group),
                "configs": [event.config for event in group],
                "weights": [event.weight for event in group],
                "all_threads": all_threads,
                "hold": pmu.cpus is not None,
                "cpus": [cpu in (pmu.cpus or ()) for cpu in range(lib.MAX_CPUS)],
            },
        )

    def start(self) -> Any:
        """An open block, to be given to `stop`. One that is dropped instead closes itself."""
        block, error = self._try_start()
        if error:
            raise self._refusal(error)
        return block

    def stop(self, block: Any) -> Tally | None:
        """None in a child that was forked inside the block."""
        error = lib.block_stop(block)
        if error == lib.BEGAN_IN_PARENT:
            return None
        if error:
            raise MeasurementError(f"the hardware counters could not be read: {os.strerror(error)}")
        counted = block.counted
        counts = ffi.unpack(counted.counts, len(self.group))
        return Tally(counts, counted.running_ns, counted.missed_ns, counted.bookkeeping, counted.misplaced)

    def are_open(self) -> bool:
        return bool(lib.is_open(self._request))

    def fit(self) -> bool:
        """Whether the group really runs. One that fits only on paper opens, and is then never scheduled."""
        block, error = self._try_start()
        if error in (errno.EINVAL, errno.ENOSPC) and len(self.group) > 1:
            return False
        if error:
            raise self._refusal(error)
        tally = self.stop(block)
        return tally is not None and tally.whole

    def _try_start(self) -> tuple[Any, int]:
        block = ffi.gc(ffi.new(_BLOCK), lib.block_stop)
        return block, lib.block_start(block, self._request)

    def _refusal(self, error: int) -> CountersUnavailableError:
        if error in _OWN_REFUSALS:
            return CountersUnavailableError(*_OWN_REFUSALS[error])
        return refusal(self._host, error)
