"""The public names. `flopcal` loads them all on first use of any."""

from flopcal.calibration.comparison import Comparison, compare
from flopcal.calibration.count import Count, count
from flopcal.calibration.measuring import measure
from flopcal.calibration.profile import Profile, load_profile
from flopcal.counting.convention import Convention
from flopcal.counting.scope import scope
from flopcal.errors import (
    BackendUnavailableError,
    FlopcalError,
    FlopcalWarning,
    IncompleteWarning,
    InputError,
    MeasurementError,
)
from flopcal.harness.measurement import Measurement

__all__ = [
    "BackendUnavailableError",
    "Comparison",
    "Convention",
    "Count",
    "FlopcalError",
    "FlopcalWarning",
    "IncompleteWarning",
    "InputError",
    "Measurement",
    "MeasurementError",
    "Profile",
    "compare",
    "count",
    "load_profile",
    "measure",
    "scope",
]
