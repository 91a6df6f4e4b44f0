"""Time and peak memory of `flopcal calibrate`, quick and full, on two cores."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from timing import verdict

RUNS = {"calibrate --quick": 20, "calibrate": 120}  # and the seconds that each may take
MOST_MB = 1024


def megabytes(pid):
    """Of a process and its descendants. A page that they share counts once."""
    total = 0.0
    with suppress(OSError):
        for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines():
            total += int(line.split()[1]) / 1024 if line.startswith("Pss:") else 0
        total += sum(map(megabytes, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))
    return total


def cost(command):
    with tempfile.TemporaryDirectory() as folder:
        start, peak = time.perf_counter(), 0.0
        arguments = [sys.executable, "-m", "flopcal", *command.split()]
        with subprocess.Popen(arguments, cwd=folder, stdout=subprocess.DEVNULL) as run:
            while run.poll() is None:
                peak = max(peak, megabytes(run.pid))
                time.sleep(0.1)
        if run.returncode:
            sys.exit(f"{command} ended with status {run.returncode}")
        return time.perf_counter() - start, peak


def main():
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    for command, most_seconds in RUNS.items():
        seconds, peak = cost(command)
        print(f"{command}: {seconds:.1f} s, {verdict(seconds, most_seconds)}")
        print(f"{command}: {peak:.0f} MB over all its processes, {verdict(peak, MOST_MB)}")


if __name__ == "__main__":
    main()
