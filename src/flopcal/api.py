"""The public names. `flopcal` loads them all on first use of any."""

from flopcal.calibration.comparison import Comparison, compare
from flopcal.calibration.count import Count, count
from flopcal.calibration.measuring import measure
from flopcal.calibration.models import Calibrated
from flopcal.calibration.profile import Profile, load_profile
from flopcal.counting import layers
from flopcal.counting.convention import Convention
from flopcal.counting.convention import get as convention
from flopcal.counting.custom import Cost, formula
from flopcal.counting.scope import scope
from flopcal.counting.tracer import Tracer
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
    "Calibrated",
    "Comparison",
    "Convention",
    "Cost",
    "Count",
    "FlopcalError",
    "FlopcalWarning",
    "IncompleteWarning",
    "InputError",
    "Measurement",
    "MeasurementError",
    "Profile",
    "Tracer",
    "compare",
    "convention",
    "count",
    "formula",
    "layers",
    "load_profile",
    "measure",
    "scope",
]
