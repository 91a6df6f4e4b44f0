"""How much slower the trace back end runs warm code than the CPU alone, and than callgrind."""

import argparse
import json
import math
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from statistics import geometric_mean

import numpy as np
from threadpoolctl import threadpool_limits
from timing import best_seconds, verdict

import flopcal

Work = Callable[[], object]

ROUNDS = 30
EMPTY_BLOCKS = 200
EMPTY_BLOCK_MICROSECONDS = 50
GAIN_OVER_CALLGRIND = 20
COMPARED_CALLS = 20_000
COMPARED_CALL_MICROSECONDS = 5


def python_loop() -> float:
    total = 0.0
    for step in range(100_000):
        total = total * 0.999 + step * 0.5
    return total


def workloads() -> dict[str, tuple[Work, float]]:
    """Each with the slow-down that it is allowed."""
    rng = np.random.default_rng(0)
    x, y = rng.uniform(-3, 3, (2, 1_000_000))
    a, b = rng.standard_normal((2, 512, 512))
    small, out = rng.standard_normal((128, 128)), np.empty_like(x)
    return {
        "matmul 512": (lambda: a @ b, 1.1),
        "add 1e6": (lambda: np.add(x, y, out=out), 1.3),
        "sin 1e6": (lambda: np.sin(x, out=out), 1.5),
        "svd 128": (lambda: np.linalg.svd(small), 1.8),
        "Python float loop": (python_loop, 3),
    }


def traced(work: Work) -> Work:
    return lambda: flopcal.measure(work, backend="trace")


def seconds_within_a_block(work: Work) -> float:
    with flopcal.measure(backend="trace"):
        return best_seconds({"work": work}, rounds=1)["work"]


def callgrind_seconds() -> dict[str, float] | None:
    """Times the workloads under callgrind, counting each instruction as a FLOP count needs."""
    if not shutil.which("valgrind"):
        return None
    with tempfile.TemporaryDirectory() as folder:
        tool = ["valgrind", "--tool=callgrind", "--dump-instr=yes", f"--callgrind-out-file={folder}/out"]
        done = subprocess.run([*tool, sys.executable, __file__, "--plain"], capture_output=True, check=True)
    return json.loads(done.stdout)


def report_workloads(callgrind: dict[str, float] | None) -> None:
    print("trace: the code inside an open block; whole: opening and closing the block as well")
    print(f"{'':18}{'native ms':>10}{'trace':>8}{'whole':>8}{'callgrind':>11}")
    gains = []
    for name, (work, allowed) in workloads().items():
        native = inside = whole = math.inf
        for _ in range(ROUNDS):
            best = best_seconds({"native": work, "whole": traced(work)}, rounds=1)
            native, whole = min(native, best["native"]), min(whole, best["whole"])
            inside = min(inside, seconds_within_a_block(work))
        other = f"{callgrind[name] / native:.0f}x" if callgrind else "-"
        ratios = f"{inside / native:7.2f}x{whole / native:7.2f}x{other:>11}"
        print(f"{name:18}{native * 1e3:10.2f}{ratios}   {verdict(whole / native, allowed)}")
        if callgrind:
            gains.append(callgrind[name] / whole)
    if not gains:
        print("callgrind was not run")
        return
    gain = geometric_mean(gains)
    outcome = f"at least {GAIN_OVER_CALLGRIND}: {'met' if gain >= GAIN_OVER_CALLGRIND else 'MISSED'}"
    print(f"faster than callgrind, geometric mean: {gain:.0f}x   {outcome}")


def report_empty_block() -> None:
    def blocks() -> None:
        for _ in range(EMPTY_BLOCKS):
            with flopcal.measure(backend="trace"):
                pass

    time.sleep(0.5)  # lets the BLAS pool stop spinning and fall asleep
    cost = best_seconds({"empty": blocks})["empty"] / EMPTY_BLOCKS * 1e6
    print(f"empty block, BLAS pool idle: {cost:.1f} µs   {verdict(cost, EMPTY_BLOCK_MICROSECONDS)}")


def report_compared_call() -> None:
    a = np.ones(8)

    def calls() -> None:
        for _ in range(COMPARED_CALLS):
            a + a

    best = best_seconds({"native": calls, "compare": lambda: flopcal.compare(calls, backend="trace")})
    native, cost = (best[name] / COMPARED_CALLS * 1e6 for name in ("native", "compare"))
    outcome = verdict(cost, COMPARED_CALL_MICROSECONDS)
    print(f"a NumPy call under compare: {cost:.2f} µs, {cost / native:.1f}x native   {outcome}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-callgrind", action="store_true", help="skip the slow part")
    parser.add_argument("--plain", action="store_true", help="print the times of uncounted runs as JSON")
    options = parser.parse_args()
    with threadpool_limits(1):
        if options.plain:
            print(json.dumps(best_seconds({name: work for name, (work, _) in workloads().items()}, rounds=1)))
            return
        report_workloads(None if options.no_callgrind else callgrind_seconds())
    report_empty_block()
    report_compared_call()


if __name__ == "__main__":
    main()
