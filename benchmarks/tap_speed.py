"""What counting costs: time per call, time over the model steps, and memory over ten million ops."""

import resource
import statistics
from collections.abc import Callable

import numpy as np
from threadpoolctl import threadpool_limits
from timing import best_seconds, verdict

from flopcal.counting.counter import Counter
from flopcal.kernels.steps import STEPS
from flopcal.text import terminal_table

CALLS = 20_000
MANY_OPS = 10_000_000


def slowdown(work: Callable[[], object], rounds: int = 15) -> float:
    """The time of the work in a new counter whose count is then read, over its native time."""

    def counted() -> int:
        with Counter() as counter:
            work()
        return counter.flops

    seconds = best_seconds({"native": work, "counted": counted}, rounds)
    return seconds["counted"] / seconds["native"]


def repeated(expression: str) -> Callable[[], object]:
    names = {"np": np, "a": np.ones(8), "b": np.ones(8), "m": np.ones((4, 4)), "s": np.float64(2)}
    exec(f"def loop():\n    for _ in range({CALLS}):\n        {expression}", names)
    return names["loop"]


def megabytes_for_many_ops() -> float:
    a = np.ones(8)
    with Counter():  # the hooks are made once, on first use
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        for _ in range(MANY_OPS // 2):
            a * a + a
        return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024


def main() -> None:
    memory = megabytes_for_many_ops()  # first, while the peak is still the present size
    calls = {each: slowdown(repeated(each)) for each in ("a + b", "a.sum()", "np.mean(a)", "m @ m", "s * s")}
    with threadpool_limits(1):
        steps = {name: slowdown(step.build(np.random.default_rng(0), 1)) for name, step in STEPS.items()}
    median = statistics.median(steps.values())
    print(
        terminal_table(
            ["work", "counted / native"], [(name, f"{x:.2f}") for name, x in (calls | steps).items()]
        )
    )
    print(f"\na + b on 8 elements: {calls['a + b']:.2f} times native, {verdict(calls['a + b'], 3)}")
    print(f"median of the model steps: {median:.2f} times native, {verdict(median, 1.2)}")
    print(f"memory for {MANY_OPS:,} ops: {memory:.1f} MB, {verdict(memory, 50)}")


if __name__ == "__main__":
    main()
