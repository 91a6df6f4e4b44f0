"""The adapter for Floppy (thousandbrainsproject/tbp.floppy).

Floppy replaces functions in NumPy's namespace and follows arrays of its own subclass. It gets the benefit of
both here: the function is looked up while its counter is open, and every input is such an array.
"""

from collections.abc import Callable
from functools import partial
from importlib import metadata
from operator import attrgetter
from typing import Any

import numpy as np
from floppy.counting.base import FlopCounter, TrackedArray

_NAMESPACES = {"": np, "linalg.": np.linalg, "fft.": np.fft, "ma.": np.ma}

try:
    LIBRARY = f"Floppy {metadata.version('tbp.floppy')}"
except metadata.PackageNotFoundError:
    LIBRARY = "Floppy"


def count(function: Callable[..., object], *args: Any, **kwargs: Any) -> int:
    if not args and not kwargs:
        raise NotImplementedError("the kernel hides its inputs, so Floppy cannot be given them")
    look_up = _as_written(function)
    with FlopCounter() as counter:
        track = partial(_tracked, counter)
        look_up()(*map(track, args), **{name: track(value) for name, value in kwargs.items()})
    return int(counter.flops)


def _tracked(counter: FlopCounter, value: object) -> object:
    return TrackedArray(value, counter) if type(value) is np.ndarray else value


def _as_written(function: Callable[..., object]) -> Callable[[], Callable[..., object]]:
    """Evaluates the expression that a program would name the function by, such as `np.add.reduce`."""
    owner = getattr(function, "__self__", None)
    is_method = isinstance(owner, np.ufunc)
    target = owner if is_method else function
    name = getattr(target, "__name__", "")
    for prefix, namespace in _NAMESPACES.items():
        if vars(namespace).get(name) is target:
            return partial(attrgetter(prefix + name + (f".{function.__name__}" if is_method else "")), np)
    return lambda: function
