"""Child processes older than the counters have inherited none, so their work can only be flagged."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from flopcal.harness.perf._shim import lib

_SCHEDULER_CLOCK = 2


class Outsiders:
    """Those of a block, with the CPU time that each had used when it began."""

    _pids: ClassVar[list[int]] = []  # as of the outermost block: younger processes are counted

    def __init__(self, *, outermost: bool) -> None:
        if outermost:
            Outsiders._pids = list(_descendants("self")) if lib.has_child_processes() else []
        self._cpu_ns = {pid: _cpu_ns(pid) for pid in self._pids}

    def caveat(self) -> str | None:
        if not self._cpu_ns:
            return None
        busy = [str(pid) for pid, before in self._cpu_ns.items() if _cpu_ns(pid) != before]
        if not busy:
            return None
        return (
            f"Child processes that started before the block ran during it, uncounted (pid {', '.join(busy)})."
        )


def _descendants(pid: int | str) -> Iterator[int]:
    try:
        lists = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")]
    except OSError:  # it has just exited
        return
    for child in map(int, " ".join(lists).split()):
        yield child
        yield from _descendants(child)


def _cpu_ns(pid: int) -> int | None:
    try:
        return time.clock_gettime_ns(~pid << 3 | _SCHEDULER_CLOCK)  # the clock of clock_getcpuclockid
    except OSError:
        return None
