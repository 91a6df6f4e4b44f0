"""Sessions of the trace counter. Nothing here does floating-point work, so an outer block sees none of it."""

import errno
import os
from typing import Any

from flopcal.errors import BackendUnavailableError, MeasurementError
from flopcal.harness.children import ChildWatch
from flopcal.harness.rule import STANDARD, Rule
from flopcal.harness.trace._trace import ffi, lib
from flopcal.harness.trace.kinds import weights_of
from flopcal.harness.trace.reading import TraceReading

_BLOCK = ffi.typeof("trace_block *")


class TraceSession:
    """One measurement of every thread of the process."""

    passes = 1

    def __init__(self, rule: Rule) -> None:
        self._rule = rule
        self._block: Any = None
        self._status: int | None = None
        self._child_caveats: tuple[str, ...] = ()

    def start(self) -> None:
        if self._block is not None:
            raise MeasurementError("a trace session can be started only once")
        self._children = ChildWatch()
        # A session that is dropped while open, as after Ctrl-C, must not keep the process in the cache.
        block = ffi.gc(ffi.new(_BLOCK, [weights_of(self._rule)]), lib.trace_stop)
        if error := lib.trace_start(block):
            raise BackendUnavailableError(_no_cache(error))
        self._block = block

    def stop(self) -> None:
        if self._block is None:
            raise MeasurementError("this trace session has not been started")
        if self._status is None:
            self._status = lib.trace_stop(self._block)
            ffi.gc(self._block, None)
            self._child_caveats = self._children.caveats()
            self._check_thread()

    def reading(self) -> TraceReading:
        if self._status is None:
            raise MeasurementError("this trace session has not been stopped")
        self._check_thread()
        if self._status == lib.TRACE_FORKED:
            return TraceReading.of_forked_child(self._rule)
        return TraceReading.of_block(self._block, self._rule, self._child_caveats)

    def _check_thread(self) -> None:
        if self._status == lib.TRACE_WRONG_THREAD:
            raise MeasurementError("a measurement must end on the thread that started it")


class TraceBackend:
    """Counts exactly, with no PMU, and can apply any rule."""

    name = "trace"
    rule = STANDARD

    @property
    def meter_address(self) -> int:
        return int(lib.trace_meter())

    def open(self, rule: Rule, *, repeatable: bool) -> TraceSession:
        return TraceSession(rule)

    def probe(self) -> None:
        """Raise BackendUnavailableError unless this process can run copied code."""
        if obstacle := lib.trace_obstacle():
            raise BackendUnavailableError(f"the trace back end cannot run: {ffi.string(obstacle).decode()}")
        session = TraceSession(self.rule)
        session.start()
        session.stop()


def _no_cache(error: int) -> str:
    if error in (errno.EACCES, errno.EPERM):
        return (
            "the trace back end needs memory that is writable and executable, which this host forbids "
            "(SELinux execmem, systemd's MemoryDenyWriteExecute or a seccomp filter)"
        )
    return f"the trace back end cannot map its code cache: {os.strerror(error)}"
