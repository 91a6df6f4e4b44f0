"""Timing shared by the benchmarks. Contenders alternate within one run, so only their ratios are quoted."""

import time
from collections.abc import Callable, Mapping


def best_seconds(contenders: Mapping[str, Callable[[], object]], rounds: int = 15) -> dict[str, float]:
    """The shortest time of each contender, after one round to warm up."""
    times: dict[str, list[int]] = {name: [] for name in contenders}
    for _ in range(rounds + 1):
        for name, work in contenders.items():
            start = time.perf_counter_ns()
            work()
            times[name].append(time.perf_counter_ns() - start)
    return {name: min(taken[1:]) / 1e9 for name, taken in times.items()}


def verdict(value: float, at_most: float) -> str:
    return f"at most {at_most:g}: {'met' if value <= at_most else 'MISSED'}"
