"""What a formula gives: work, with the multiply-adds apart, since conventions count those as 1 or as 2."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from math import floor
from typing import TypeAlias, TypeVar

from flopcal.counting.opcall import OpCall

Number: TypeAlias = int | Fraction


@dataclass(frozen=True, slots=True)
class Work:
    multiply_adds: Number = 0
    other: Number = 0

    def __add__(self, work: "Work") -> "Work":
        return Work(self.multiply_adds + work.multiply_adds, self.other + work.other)

    def __rmul__(self, times: Number) -> "Work":
        return Work(times * self.multiply_adds, times * self.other)

    def flops(self, fma: int) -> int:
        return floor(fma * self.multiply_adds + self.other)


#: Gives None for a call that it does not cover.
Formula: TypeAlias = Callable[[OpCall], Work | int | None]
_Formula = TypeVar("_Formula", bound=Formula)


class Formulas(dict[str, Formula]):
    def of(self, *ops: str) -> Callable[[_Formula], _Formula]:
        """A decorator that enters a formula for these ops."""

        def enter(formula: _Formula) -> _Formula:
            self.update(dict.fromkeys(ops, formula))
            return formula

        return enter


def arithmetic(call: OpCall, *, multiplications: Number = 0, additions: Number = 0) -> Work:
    """These operations on the call's type of number, paired into multiply-adds as far as they go."""
    pairs = min(multiplications, additions)
    if call.is_complex:
        return Work(4 * pairs, 6 * (multiplications - pairs) + 2 * (additions - pairs))
    return Work(pairs, multiplications + additions - 2 * pairs)


def balanced(call: OpCall, flops: Number) -> Work:
    """A textbook total for real data, taken to be half multiplications and half additions."""
    return arithmetic(call, multiplications=Fraction(flops, 2), additions=Fraction(flops, 2))
