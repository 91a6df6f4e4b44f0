"""Fits a custom formula to the signature of the callable that it prices."""

import inspect
from collections.abc import Callable, Iterable
from inspect import Parameter
from math import inf
from typing import Any

from flopcal.errors import InputError

_BY_NAME = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)


def check(target: Callable[..., Any], cost: Callable[..., Any], name: str) -> None:
    """Refuse a formula that no call of the target could be passed to."""
    try:
        wanted, given = inspect.signature(target), inspect.signature(cost)
    except (TypeError, ValueError):  # compiled code need not have one
        return
    for count in range(len(wanted.parameters) + len(given.parameters) + 1):
        keywords = _required_after(count, wanted.parameters.values())
        keywords |= _required_after(count, given.parameters.values())
        try:
            wanted.bind(*[None] * count, **keywords)
            given.bind(*[None] * count, **keywords)
        except TypeError:
            continue
        return
    raise InputError(f"the formula for {name} takes {given}, which does not fit {name}{wanted}")


def with_defaults(cost: Callable[..., Any], target: Callable[..., Any]) -> Callable[..., Any]:
    """The formula, given the target's default for each parameter that both name and a call leaves out."""
    try:
        named = {each.name for each in inspect.signature(cost).parameters.values() if each.kind in _BY_NAME}
    except (TypeError, ValueError):
        return cost
    defaults = [
        (_position(index, each), each.name, each.default)
        for index, each in enumerate(inspect.signature(target).parameters.values())
        if each.default is not each.empty and each.name in named
    ]

    def completed(*args: Any, **keywords: Any) -> Any:
        return cost(*args, **{name: default for at, name, default in defaults if at >= len(args)} | keywords)

    return completed if defaults else cost


def _required_after(count: int, parameters: Iterable[Parameter]) -> dict[str, None]:
    """The keywords that a call with this many positional arguments has to give."""
    return {
        each.name: None
        for index, each in enumerate(parameters)
        if _position(index, each) >= count and each.kind in _BY_NAME and each.default is each.empty
    }


def _position(index: int, parameter: Parameter) -> float:
    return inf if parameter.kind is Parameter.KEYWORD_ONLY else index
