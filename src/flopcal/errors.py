"""The errors and warnings that every part raises. This module imports nothing of ours."""

import inspect
import warnings


class FlopcalError(Exception):
    """Base of all our errors. The message is one line that names the cause."""


class InputError(FlopcalError, ValueError):
    """An argument or a file that cannot be used."""


class BackendUnavailableError(FlopcalError):
    """This machine cannot measure in the way that was asked for."""


class MeasurementError(FlopcalError):
    """A measurement began, but cannot give a number to trust."""


class CountersLostError(MeasurementError):
    """The kernel took the counters away for part of a pass. A new session asks for fewer at once."""


class FlopcalWarning(UserWarning):
    """Base of all our warnings."""


class IncompleteWarning(FlopcalWarning):
    """A figure lacks something, which its `caveats` name too."""


def warn(message: str, category: type[FlopcalWarning] = FlopcalWarning) -> None:
    """Warn from the user's line. Python shows a warning once per line, so one of ours would hide repeats."""
    frame, level = inspect.currentframe(), 1
    while frame and str(frame.f_globals.get("__name__")).startswith(("flopcal.", "contextlib")):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
