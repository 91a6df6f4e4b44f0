"""The `perf` back end: hardware counters, through perf_event_open."""

import threading
from functools import cache

from flopcal.errors import BackendUnavailableError
from flopcal.harness.backend import Backend
from flopcal.harness.perf.survey import Survey, take_survey

_first_use = threading.Lock()
_survey = cache(take_survey)


def survey() -> Survey:
    """What this machine's counters can do. The first call runs the self-test."""
    with _first_use:
        return _survey()


def load() -> Backend:
    """The back end, or BackendUnavailableError with the cause."""
    found = survey()
    if found.backend is None:
        raise BackendUnavailableError(str(found.obstacle))
    return found.backend
