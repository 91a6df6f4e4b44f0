"""What pocketfft, the FFT of NumPy and SciPy, does for a length: its passes and its plan, counted by kind.

A length is split into radices, with a pass over the data for each. One with a large prime factor goes
through two longer complex transforms instead (Bluestein's method).
"""

import math
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

_OWN_CODE = {"r": (2, 3, 4, 5, 7, 8, 11), "real": (2, 3, 4, 5)}  # any other radix takes a general loop
_SMALL_ANGLE = 0.126  # where a sine costs less, it is about here that it stops doing so


def _counts(kind: str) -> tuple[str, ...]:
    """`nominal` is the textbook cost of all the butterflies; the rest count those of each radix."""
    radices = (*_OWN_CODE[kind], "_other")
    return (
        f"{kind}_nominal",
        *(f"{kind}{radix}{which}" for which in ("", "_first", "_tail") for radix in radices),
    )


COMPLEX_COUNTS, REAL_COUNTS = _counts("r"), (*_counts("real"), "real4_middle")
PLAN_COUNTS = ("twiddles", "angles", "small_angles", "right_angles")


class Plan(NamedTuple):
    passes: Mapping[str, float]  # of one transform, of the padded length if there is one
    setup: Mapping[str, float]
    padded: int = 0  # Bluestein's length


@lru_cache(maxsize=1024)
def plan(length: int, real: bool) -> Plan:
    padded = _padded_length(length, real)
    if not padded:
        return _direct_plan(length, real)
    inner = _direct_plan(padded, real=False)
    chirp = _angles(2 * length) | {"twiddles": length - 1}
    return Plan(inner.passes, {name: inner.setup[name] + chirp[name] for name in PLAN_COUNTS}, padded)


def _direct_plan(length: int, real: bool) -> Plan:
    kind = "real" if real else "r"
    counts: dict[str, float] = defaultdict(float)
    twiddles, groups = 0, 1
    for radix in _radices(length, (4,) if real else (8, 4)):
        span = length // radix // groups
        # The first butterfly of each group needs no twiddles. With real data, the others come in mirror pairs.
        twiddled = (span - 1) // 2 if real else span - 1
        butterfly = 2 * radix**2 - 2 if radix % 2 else 2 * radix * math.log2(radix)
        counts[f"{kind}_nominal"] += groups * (butterfly * span / (1 + real) + 6 * (radix - 1) * twiddled)
        name, weight = (radix, 1) if radix in _OWN_CODE[kind] else ("_other", radix // 2)
        counts[f"{kind}{name}"] += groups * twiddled * weight
        counts[f"{kind}{name}_first"] += groups * weight
        counts[f"{kind}{name}_tail"] += (
            groups * (twiddled % 4) * weight
        )  # a compiler's vectors leave these over
        if real and radix == 4 and span % 2 == 0:
            counts["real4_middle"] += groups
        twiddles += (radix - 1) * twiddled + (radix not in _OWN_CODE[kind]) * (radix - real)
        groups *= radix
    return Plan(counts, _angles(length) | {"twiddles": twiddles})


def _angles(length: int) -> dict[str, float]:
    """The sines and cosines taken. Twiddles come from a fine and a coarse table of fractions of a turn."""
    needed = length // 2 + 1
    fine = 2
    while fine * fine < needed:
        fine *= 2
    steps = [*range(1, fine), *range(fine, needed, fine)] if length > 1 else []
    quarters = (4 * step % length / length for step in steps)
    folded = [min(quarter, 1 - quarter) * math.pi / 2 for quarter in quarters]
    return {
        "angles": len(folded),
        "small_angles": sum(0 < angle < _SMALL_ANGLE for angle in folded),
        "right_angles": folded.count(0),
    }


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
