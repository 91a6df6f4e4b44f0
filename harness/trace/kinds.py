"""The counter's codes for kinds of instruction (kinds.h), in the terms of a Rule."""

from functools import cache
from typing import Any, NamedTuple

from flopcal.harness.rule import CLASSES, X87, Operation, Rule
from flopcal.harness.trace._trace import ffi, lib

_PRECISIONS = ("float16", "bfloat16", "float32", "float64", "float80")
_NARROW_WIDTHS = ("scalar", X87)
_WIDTHS = (*_NARROW_WIDTHS, "64", *(str(128 * step) for step in range(1, lib.TRACE_WIDTHS - 2)))

_tables: dict[Rule, Any] = {}


class Kind(NamedTuple):
    """What the counter keeps one count for."""

    operation: Operation | None  # None if it could not be classed
    masked: bool
    sample: bytes


def operation_of(operation: int, precision: int, width: int) -> Operation | None:
    if operation >= len(CLASSES):
        return None
    name = _NARROW_WIDTHS[width] if width < len(_NARROW_WIDTHS) else str(width)
    return Operation(CLASSES[operation], _PRECISIONS[precision], name)


def lanes_by_kind(block: Any) -> dict[Kind, int]:
    """What a closed `trace_block` executed."""
    return {_kind(index): lanes for index, lanes in enumerate(ffi.unpack(block.lanes, block.kinds)) if lanes}


def weights_of(rule: Rule) -> Any:
    """The rule as a `trace_rule` that is never freed."""
    return _tables.get(rule) or _tables.setdefault(rule, _table(rule))


def _table(rule: Rule) -> Any:
    weights = [
        [[rule.weight(Operation(kind, precision, width)) for width in _WIDTHS] for precision in _PRECISIONS]
        for kind in CLASSES
    ]
    return ffi.new("trace_rule *", [weights])


@cache
def _kind(index: int) -> Kind:
    kind = ffi.new("trace_kind *")
    lib.trace_describe(index, kind)
    return Kind(
        operation_of(kind.operation, kind.precision, kind.width), bool(kind.masked), bytes(kind.sample)
    )
