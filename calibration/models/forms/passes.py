"""What pocketfft, the FFT of NumPy and SciPy, does for a length: its passes and its plan, counted by kind.

A length is split into radices, with a pass over the data for each. One with a large prime factor goes
through two longer complex transforms instead (Bluestein's method).
"""

import math
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

_COMPLEX_RADICES = (2, 3, 4, 5, 7, 8, 11)  # those with code of their own
_REAL_RADICES = (2, 3, 4, 5)
_ANY_RADIX = ("any_squared", "any_points", "any_butterflies", "any_first_squared", "any_first_points")

#: `nominal` is a rough count for all passes, so that a radix seldom seen still costs about the right amount.
COMPLEX_COUNTS = (
    "nominal",
    *(f"r{radix}{kind}" for kind in ("", "_first", "_last") for radix in _COMPLEX_RADICES),
    *_ANY_RADIX,
)
REAL_COUNTS = (
    "real_nominal",
    *(f"real{radix}{kind}" for kind in ("", "_first") for radix in _REAL_RADICES),
    "real4_middle",
    *(f"real_{name}" for name in _ANY_RADIX),
)


class Plan(NamedTuple):
    passes: Mapping[str, float]  # of one transform, of the padded length if there is one
    twiddles: int
    angles: int  # sines and cosines taken
    padded: int = 0  # Bluestein's length


@lru_cache(maxsize=1024)
def plan(length: int, real: bool) -> Plan:
    padded = _padded_length(length, real)
    if not padded:
        return _real_plan(length) if real else _complex_plan(length)
    inner = _complex_plan(padded)
    return Plan(inner.passes, inner.twiddles + length - 1, inner.angles + _angles(2 * length), padded)


def _complex_plan(length: int) -> Plan:
    counts: dict[str, float] = Counter()  # type: ignore[assignment]
    twiddles, groups = 0, 1
    for radix in _radices(length, (8, 4)):
        butterflies = length // radix
        span = butterflies // groups
        counts["nominal"] += length * _nominal(radix)
        if radix not in _COMPLEX_RADICES:
            _count_any_radix(counts, "", radix, butterflies, groups)
            twiddles += radix
        elif span == 1:
            counts[f"r{radix}_last"] += groups
        else:
            counts[f"r{radix}"] += butterflies - groups
            counts[f"r{radix}_first"] += groups  # the first of each group needs no twiddles
        twiddles += (radix - 1) * (span - 1)
        groups *= radix
    return Plan(counts, twiddles, _angles(length))


def _real_plan(length: int) -> Plan:
    counts: dict[str, float] = Counter()  # type: ignore[assignment]
    twiddles, groups = 0, 1
    for radix in _radices(length, (4,)):
        butterflies = length // radix
        span = butterflies // groups
        counts["real_nominal"] += length * _nominal(radix) / 2
        if radix in _REAL_RADICES:
            counts[f"real{radix}"] += groups * ((span - 1) // 2)
            counts[f"real{radix}_first"] += groups
            counts["real4_middle"] += groups if radix == 4 and span % 2 == 0 else 0
        else:
            _count_any_radix(counts, "real_", radix, butterflies, groups)
            twiddles += radix // 2
        twiddles += (radix - 1) * ((span - 1) // 2)
        groups *= radix
    return Plan(counts, twiddles, _angles(length))


def _count_any_radix(
    counts: dict[str, float], prefix: str, radix: int, butterflies: int, groups: int
) -> None:
    pairs = radix // 2
    amounts = (butterflies * pairs**2, butterflies * pairs, butterflies, groups * pairs**2, groups * pairs)
    for name, amount in zip(_ANY_RADIX, amounts, strict=True):
        counts[prefix + name] += amount


def _nominal(radix: int) -> float:
    return 4 * math.log2(radix) if radix in (2, 4, 8) else 2 * radix + 4


def _angles(length: int) -> int:
    """Twiddles come from two tables, each of about the square root of half the length."""
    needed = length // 2 + 1
    fine = 2
    while fine * fine < needed:
        fine *= 2
    return fine + -(-needed // fine) - 2 if length > 1 else 0


def _radices(length: int, powers_of_two: tuple[int, ...]) -> list[int]:
    radices = []
    for radix in powers_of_two:
        while length % radix == 0:
            radices.append(radix)
            length //= radix
    if length % 2 == 0:
        radices = [2, *radices[1:], *radices[:1]]
        length //= 2
    return radices + _primes(length)


def _primes(number: int) -> list[int]:
    primes, divisor = [], 2
    while divisor * divisor <= number:
        if number % divisor:
            divisor += 1
        else:
            primes.append(divisor)
            number //= divisor
    return [*primes, number] if number > 1 else primes


def _padded_length(length: int, real: bool) -> int:
    """0 where the library expects the direct passes to be quicker."""
    if length < 50 or _primes(length)[-1] ** 2 <= length:
        return 0
    padded = _smooth_from(2 * length - 1)
    return padded if 3 * _expected_time(padded) < _expected_time(length) / (2 if real else 1) else 0


def _expected_time(length: int) -> float:
    return length * sum(prime if prime <= 5 else 1.1 * prime for prime in _primes(length))


def _smooth_from(least: int) -> int:
    """The first number from `least` on with no prime factor above 11."""
    odd = [1]
    for prime in (3, 5, 7, 11):
        for number in odd:  # grows as it goes
            if number * prime < 2 * least:
                odd.append(number * prime)
    return min(number << (-(-least // number) - 1).bit_length() for number in odd)
