"""Model steps: whole programs that validate a profile and are never fitted on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Step:
    """`build(rng, scale)` makes the inputs and returns the work, which must do the same on every call.

    A scale of 1 is the usual size.
    """

    name: str
    build: Callable[[np.random.Generator, float], Callable[[], object]]
    description: str = ""
