"""The errors and warnings that every part raises. This module imports nothing of ours."""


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
