"""What the scan knows of NumPy, SciPy and scikit-learn: which names exist, and what a call gives back.

A reference is a path of steps from a module, such as ("scipy", "spatial", "KDTree", CALL, "query").
NumPy and SciPy are asked themselves. scikit-learn need not be installed, so its naming rules stand in for it.
"""

import warnings
from functools import cache, reduce
from importlib import import_module
from typing import TypeAlias

Ref: TypeAlias = tuple[str, ...]

CALL = "()"
ITEM = "[]"  # by indexing, iterating or unpacking
OPERATOR = "+"
LIBRARIES = ("numpy", "scipy", "sklearn")

_ARRAY: Ref = ("numpy", "ndarray", CALL)
_MASKED_ARRAY: Ref = ("numpy", "ma", "MaskedArray", CALL)
_ARRAY_VIEWS = ("T", "mT", "real", "imag")
_ARRAY_SOURCES = (
    ("numpy",),
    ("scipy", "linalg"),
    ("scipy", "fft"),
    ("scipy", "special"),
    ("scipy", "spatial"),
)
_GIVE_NO_ARRAY = ("tolist", "item", "tobytes", "dumps", "shape", "get_printoptions", "geterr", "spawn")
_GIVE_THEIR_ESTIMATOR = ("fit", "partial_fit", "set_params", "set_output")
_SPECIAL_RESULTS: dict[Ref, Ref] = {
    ("numpy", "random", "default_rng"): ("numpy", "random", "Generator", CALL),
    ("numpy", "typing", "NDArray"): _ARRAY,  # as an annotation
    ("sklearn", "pipeline", "make_pipeline"): ("sklearn", "pipeline", "Pipeline", CALL),
}
_ABSENT = object()


@cache
def follow(ref: Ref, step: str) -> Ref | None:
    """Where one more step from a library's name or object leads, if that can be told."""
    is_array = ref in (_ARRAY, _MASKED_ARRAY)
    if step == CALL:
        return _result(ref)
    if step in (ITEM, OPERATOR):
        return ref if is_array or ref == ("numpy", "typing", "NDArray") else None
    if is_array and step in _ARRAY_VIEWS:
        return ref
    if CALL in ref[:-1]:
        return None  # the type of an attribute is unknown
    if ref[-1] == CALL and ref[0] != "sklearn" and not has(ref, step):
        return None
    return (*ref, step)


def dotted(ref: Ref) -> str:
    """The name to show for a call of `ref`."""
    return ".".join([step for step in ref if step != CALL] + ["__call__"] * (ref[-1] == CALL))


def has(ref: Ref, name: str) -> bool:
    return _live((*ref, name)) is not _ABSENT


def exports(module: Ref, name: str) -> bool:
    """Whether `from module import *` binds `name`."""
    listed = getattr(_live(module), "__all__", None)
    return name in listed if listed else has(module, name) and not name.startswith("_")


def _result(ref: Ref) -> Ref | None:
    owner, name = ref[:-1], ref[-1]
    if ref in _SPECIAL_RESULTS:
        return _SPECIAL_RESULTS[ref]
    if name == CALL:
        return None
    if ref[0] == "sklearn":
        return (*ref, CALL) if name[0].isupper() else owner if name in _GIVE_THEIR_ESTIMATOR else None
    if isinstance(_live(ref), type):
        return (*ref, CALL)
    if CALL not in owner and isinstance(_live(owner), type) and ref[:2] != _ARRAY[:2]:
        return (*owner, CALL)  # another constructor, such as Rotation.from_quat
    if name in _GIVE_NO_ARRAY or not any(ref[: len(source)] == source for source in _ARRAY_SOURCES):
        return None
    return _MASKED_ARRAY if ref[:2] == ("numpy", "ma") else _ARRAY


@cache
def _live(ref: Ref) -> object:
    """The real object, or its class for an instance. It reads attributes, so runs no module by name."""
    if ref[0] == "sklearn":
        return _ABSENT
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # deprecated names are the scanned program's concern
        try:
            return reduce(getattr, [step for step in ref[1:] if step != CALL], import_module(ref[0]))
        except (AttributeError, ImportError, NotImplementedError):
            return _ABSENT
