"""Workloads that find how fast one core can compute, and how fast it can move data."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from flopcal.harness.rule import Rule
from flopcal.harness.selftest.loops import Loop, peak_loop

KIB, MIB = 2**10, 2**20
_IN_CACHE = (
    192 * KIB
)  # within the second level of any CPU that runs NumPy 2, yet long beside a call's overhead
_IN_MEMORY = (128 * MIB, 384 * MIB)
_ITERATIONS = 100_000


@dataclass(frozen=True)
class Roof:
    """`prepare()` returns work that does `flops` and moves `bytes`, both known without counting."""

    kind: str  # "peak" or "bandwidth"
    name: str
    dtype: str
    size: int
    prepare: Callable[[], Callable[[], object]]
    flops: int | None = None
    bytes: int | None = None


def roofs(rule: Rule) -> list[Roof]:
    """FLOPs are counted under `rule`. An architecture without assembly loops has no peak."""
    smallest, largest = _IN_MEMORY
    beyond_caches = min(max(4 * largest_cache(), smallest), largest)
    return [
        *(_peak(loop, rule) for dtype in ("float64", "float32") if (loop := peak_loop(dtype))),
        _bandwidth("memory", beyond_caches),
        _bandwidth("cache", _IN_CACHE),
    ]


def largest_cache(caches: Path = Path("/sys/devices/system/cpu/cpu0/cache")) -> int:
    """In bytes, or 0 where Linux does not say."""
    try:
        return max(
            int(file.read_text().strip().removesuffix("K")) * KIB for file in caches.glob("index*/size")
        )
    except (OSError, ValueError):
        return 0


def _peak(loop: Loop, rule: Rule) -> Roof:
    """Independent multiply-adds on the widest registers, with no memory access."""
    flops = _ITERATIONS * loop.lanes * rule.weight(loop.operation)
    _, precision, _ = loop.operation
    return Roof("peak", loop.mnemonic, precision, _ITERATIONS, lambda: partial(loop.run, _ITERATIONS), flops)


def _bandwidth(name: str, footprint: int) -> Roof:
    """`a += b`. What is written has just been read, so no hidden read for ownership goes uncounted."""
    length = footprint // 16

    def prepare() -> Callable[[], object]:
        a, b = np.ones((2, length))
        return partial(np.add, a, b, out=a)

    return Roof("bandwidth", name, "float64", length, prepare, bytes=3 * 8 * length)
