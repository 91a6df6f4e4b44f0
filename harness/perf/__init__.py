"""The `perf` back end: hardware counters, through perf_event_open."""

from flopcal.harness.backend import Backend
from flopcal.harness.perf.diagnosis import CountersUnavailableError, missing_pmu
from flopcal.harness.perf.host import this_host


def load() -> Backend:
    """The back end, or BackendUnavailableError with the cause."""
    host = this_host()
    if host.pmu is None:
        raise missing_pmu(host)
    raise CountersUnavailableError(f"no event table for this CPU ({host.cpu})")
