"""Ways to lay out sizes. Costs jump at tile edges, so grids mix every small size with irregular large ones."""

import math
import random
from collections.abc import Sequence
from typing import TypeAlias

from flopcal.kernels.kernel import Size, Sizes

#: The ranges that one dimension is drawn from, each as likely as the others.
Spread: TypeAlias = Sequence[tuple[int, int]]

_HELD_OUT = 8
_ROUND_SHARE = 0.2


def geometric(low: int, high: int, count: int) -> list[int]:
    return sorted({round(low * (high / low) ** (step / (count - 1))) for step in range(count)})


def scattered(
    names: str,
    spreads: Sequence[Spread],
    *,
    count: int,
    quick: int,
    typical: Size,
    volume: int,
    always: Sequence[Size] = (),
) -> Sizes:
    """The sizes `always`, then `count` random ones whose dimensions multiply to at most `volume`."""
    rng = random.Random(names)
    drawn = dict.fromkeys((typical, *always))
    fixed = len(drawn)
    while len(drawn) < fixed + count + count // 2 + _HELD_OUT:
        size = tuple(_dimension(rng, spread) for spread in spreads)
        if math.prod(size) <= volume:
            drawn[size] = None
    sizes = list(drawn)
    return Sizes.of(
        names,
        sizes[: fixed + count],
        quick=sizes[: fixed + quick] if quick else (),
        held_out=sizes[-_HELD_OUT:],
        candidates=sizes,
        typical=typical,
    )


def _dimension(rng: random.Random, spread: Spread) -> int:
    low, high = spread[int(rng.random() * len(spread))]
    drawn = int(low * ((high + 1) / low) ** rng.random())
    # Programs favour round sizes, which random ones would seldom hit.
    return drawn - drawn % 16 if drawn >= 16 and rng.random() < _ROUND_SHARE else drawn
