"""The op call: the tap emits it, a convention prices it, a kernel produces it, a profile corrects it."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple, TypeAlias

Shape: TypeAlias = tuple[int, ...]
Param: TypeAlias = bool | int | float | str | tuple["Param", ...] | None


class Operand(NamedTuple):
    """An array without its values. Scalars have the shape ()."""

    dtype: str
    shape: Shape
    strides: tuple[int, ...]  # in bytes

    @property
    def size(self) -> int:
        return prod(self.shape)


@dataclass(frozen=True, slots=True)
class OpCall:
    """One call of a NumPy primitive, with all that its cost depends on apart from the values."""

    op: str  # "add", "add.reduce", "matmul", "inv", "fft", "scipy.spatial.distance.cdist"
    variant: str  # a different computation under the same name, such as "syrk"; "" for the usual one
    dtype: str  # the type that the arithmetic is done in
    inputs: tuple[Operand, ...]
    outputs: tuple[Operand, ...]
    params: tuple[tuple[str, Param], ...] = ()  # axis, exponent, subscripts, ...
    function: str = ""  # the outermost public NumPy function served, such as "var"

    @property
    def dtypes(self) -> tuple[str, ...]:
        return tuple(operand.dtype for operand in self.inputs)

    @property
    def shapes(self) -> tuple[Shape, ...]:
        return tuple(operand.shape for operand in self.inputs)

    def param(self, name: str, default: Param = None) -> Any:
        return dict(self.params).get(name, default)

    def to_json(self) -> dict[str, Any]:
        return {
            "op": self.op,
            "variant": self.variant,
            "dtype": self.dtype,
            "inputs": self.inputs,
            "outputs": self.outputs,
            "params": dict(self.params),
            "function": self.function,
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "OpCall":
        return cls(
            data["op"],
            data["variant"],
            data["dtype"],
            tuple(Operand(*_frozen(operand)) for operand in data["inputs"]),
            tuple(Operand(*_frozen(operand)) for operand in data["outputs"]),
            tuple((name, _frozen(value)) for name, value in data["params"].items()),
            data["function"],
        )


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value
