import ctypes
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from flopcal.calibration.isolation import Limits, Outcome, run_isolated, run_jobs


def crash():
    ctypes.string_at(0)


def hoard():
    held = np.ones(2**24)  # 128 MB
    time.sleep(60)
    return held


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize(
    ("work", "limits", "status", "reason"),
    [
        (crash, Limits(), "failed", "crashed: Segmentation fault, at "),
        (
            lambda: time.sleep(60),
            Limits(seconds=0.3),
            "failed",
            "hung: no progress in 0.3 s, at test_isolation.py:",
        ),
        (hoard, Limits(memory_mb=64), "failed", "ran out of memory: over the limit of 64 MB"),
        (lambda: np.empty(2**58), Limits(), "failed", "ran out of memory"),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), Limits(), "failed", "was killed"),
        (lambda: os._exit(0), Limits(), "failed", "ended its process, with status 0"),
        (lambda: sys.exit(3), Limits(), "failed", "SystemExit: 3"),
        (lambda: 1 / 0, Limits(), "failed", "ZeroDivisionError"),
        (lambda: __import__("no_such_package"), Limits(), "skipped", "No module named"),
        (lambda: np.of_a_later_version, Limits(), "skipped", "module 'numpy' has no attribute"),
        (lambda: np.ones(1).typo, Limits(), "failed", "AttributeError"),
    ],
)
def test_a_bad_job_costs_only_itself(work, limits, status, reason):
    def bad():
        yield "before"
        work()

    events = list(run_jobs([bad, lambda: ["after"]], limits))
    assert [events[0], *events[2:]] == [(0, "before"), (1, "after"), (1, Outcome("done"))]
    assert events[1][1].status == status
    assert reason in events[1][1].reason


def test_each_message_restarts_the_clock():
    def slow():
        for _ in range(12):
            time.sleep(0.1)
            yield None

    assert list(run_jobs([slow], Limits(seconds=1)))[-1] == (0, Outcome("done"))


def test_workers_share_the_jobs_and_are_gone_afterwards():
    events = list(run_jobs([lambda: [os.getpid()]] * 6, Limits(), workers=2))
    pids = {message for _, message in events if not isinstance(message, Outcome)}
    assert sorted(job for job, message in events if message == Outcome("done")) == list(range(6))
    assert len(pids) == 2
    assert not any(map(is_running, pids))


def test_what_a_job_prints_stays_off_stdout(capfd):
    assert run_isolated(lambda: os.write(1, b"noise"), Limits()) == (Outcome("done"), 5)
    assert tuple(capfd.readouterr()) == ("", "noise")


def test_a_worker_dies_with_its_parent():
    program = """
import os, time
from flopcal.calibration.isolation import Limits, run_jobs
def job():
    yield os.getpid()
    time.sleep(60)
for _, pid in run_jobs([job], Limits()):
    print(pid, flush=True)
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as parent:
        worker = int(parent.stdout.readline())
        parent.kill()
    deadline = time.monotonic() + 20
    while is_running(worker) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not is_running(worker)
