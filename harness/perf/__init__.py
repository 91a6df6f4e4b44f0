"""The `perf` back end: hardware counters, through perf_event_open."""

import threading
from functools import cache

from flopcal.errors import BackendUnavailableError
from flopcal.harness.backend import Backend
from flopcal.harness.perf.findings import Findings, examine

_first_use = threading.Lock()
_examine_once = cache(examine)


def examined() -> Findings:
    """What this machine's counters can do. The first call runs the self-test."""
    with _first_use:
        return _examine_once()


def load() -> Backend:
    """The back end, or BackendUnavailableError with the cause."""
    found = examined()
    if found.backend is None:
        raise BackendUnavailableError(str(found.obstacle))
    return found.backend
