"""Runs timing jobs in worker processes, and gathers their runs into pyperf benchmarks."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import pyperf

from flopcal.errors import MeasurementError

PROCESSES = 3
VALUES = 3
SECONDS_PER_VALUE = 0.01
_PATIENCE_PER_JOB = 60  # seconds


@dataclass(frozen=True)
class Job:
    """`builder(*arguments)` makes the inputs, outside the clock, and returns the work to time.

    A worker imports the builder by name, so it is a module's own function, and its arguments are JSON values.
    """

    name: str
    builder: Callable[..., Callable[[], object]]
    arguments: tuple[Any, ...] = ()


@dataclass
class Timings:
    """Each job is in one of the two, by name."""

    benchmarks: dict[str, pyperf.Benchmark] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class _Order:
    name: str
    module: str
    function: str
    arguments: tuple[Any, ...]
    loops: int


def time_jobs(jobs: Sequence[Job], processes: int = PROCESSES) -> Timings:
    """Time each job on one BLAS thread.

    One process finds the number of loops. Each of the others runs every job once, which costs one start of
    Python instead of one per job, and spreads a spell of noise over all jobs.
    """
    timings = Timings()
    calibration = _run_worker(jobs, {}, timings.failures)
    loops = {name: benchmark.get_loops() for name, benchmark in calibration.items()}
    for _ in range(processes):
        sound = [job for job in jobs if job.name not in timings.failures]
        for name, benchmark in _run_worker(sound, loops, timings.failures).items():
            timings.benchmarks.setdefault(name, calibration[name]).add_runs(benchmark)
    for name in timings.failures:
        timings.benchmarks.pop(name, None)
    return timings


def _run_worker(
    jobs: Sequence[Job], loops: Mapping[str, int], failures: dict[str, str]
) -> dict[str, pyperf.Benchmark]:
    """One run of each job. A job that kills its worker is a failure, and a new worker takes the rest."""
    benchmarks = {}
    waiting = list(jobs)
    while waiting:
        with tempfile.TemporaryDirectory(prefix="flopcal-timing-") as scratch:
            folder = Path(scratch)
            ending = _launch(folder, waiting, loops)
            if not (folder / "started").exists():
                raise MeasurementError(f"the timing worker did not start: {ending}")
            for index, job in enumerate(list(waiting)):
                waiting.remove(job)
                if (run := folder / f"{index}.json").exists():
                    benchmarks[job.name] = pyperf.Benchmark.load(str(run))
                elif (error := folder / f"{index}.error").exists():
                    failures[job.name] = error.read_text(encoding="utf-8")
                else:
                    failures[job.name] = ending
                    break
    return benchmarks


def _launch(folder: Path, jobs: Sequence[Job], loops: Mapping[str, int]) -> str:
    """Run a worker to its end, and say how it ended."""
    orders = [
        _Order(job.name, job.builder.__module__, job.builder.__name__, job.arguments, loops.get(job.name, 0))
        for job in jobs
    ]
    mode = ["--loops=1", "--warmups=1", f"--values={VALUES}"] if loops else ["--calibrate-loops"]
    request = {
        "path": sys.path,
        "options": ["--worker", "--quiet", f"--min-time={SECONDS_PER_VALUE}", *mode],
        "orders": [asdict(order) for order in orders],
    }
    (folder / "request.json").write_text(json.dumps(request), encoding="utf-8")
    command = [sys.executable, "-P", "-m", "flopcal.harness.timing.worker", str(folder)]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PATIENCE_PER_JOB * len(jobs)
        )
    except subprocess.TimeoutExpired:
        return "it ran out of time"
    last_words = done.stderr.decode(errors="replace").strip().splitlines()[-1:]
    ending = f"signal {-done.returncode}" if done.returncode < 0 else f"status {done.returncode}"
    return ": ".join([f"the worker ended with {ending}", *last_words])
