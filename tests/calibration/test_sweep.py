"""Whole calibrations of a few kernels, through the command line."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from flopcal.calibration import pipeline
from flopcal.calibration.log import read_log
from flopcal.calibration.result import read_result
from flopcal.cli.main import main

PLAN = Path(__file__).parent / "data" / "plan.toml"
KERNELS = """
import ctypes, os, time
import numpy as np
from flopcal.kernels.kernel import Kernel, Sizes
from flopcal.kernels.step import Step

def kernel(name, before=lambda: None):
    def build(inputs, n):
        if n == 64:
            before()
        a = inputs.array(n)
        return lambda: a * a
    return Kernel(name, build, Sizes.of("n", [16, 32, 64, 128], held_out=[48]), dtypes=("float64",))

def crash():
    ctypes.string_at(0)

def wait_at_the_gate():
    while os.path.exists("gate"):
        open("waiting", "w").close()
        time.sleep(0.01)

def dearer_at_first(inputs, n):
    a = inputs.array(n)
    return lambda: a * a if os.path.exists("used") else (open("used", "w").close(), a * a * a)

OWN = [
    Kernel("lazy", dearer_at_first, Sizes.of("n", [16, 32]), dtypes=("float64",)),
    kernel("counted", lambda: print("built", file=open("builds", "a"))),
    kernel("crashes", crash),
    kernel("hangs", lambda: time.sleep(600)),
    kernel("hoards", lambda: np.empty(2**58)),
    kernel("needs_more", lambda: __import__("no_such_package")),
    kernel("gated", wait_at_the_gate),
    kernel("sound", lambda: print("noise")),
    Step("squares", lambda rng, scale: lambda a=rng.random(96): a * a),
    Step("broken", lambda rng, scale: lambda: 1 / 0),
]
"""
BARE = ("--backend", "trace", "--timing", "none", "--no-report")


@pytest.fixture(autouse=True)
def _in_a_folder_with_own_kernels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.py").write_text(KERNELS)


def arguments(*more):
    return ["calibrate", *BARE, "--include", "own.py", *map(str, more)]


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("[!.]*")}


def start(*more):
    return subprocess.Popen([sys.executable, "-m", "flopcal", *arguments(*more)], stdout=subprocess.DEVNULL)


def test_a_plan_is_carried_out_and_one_seed_gives_the_same_files_with_any_number_of_workers(capfd):
    assert main(["calibrate", *BARE, "--plan", str(PLAN), "--out", "a", "--jobs", "1", "--json"]) == 0
    summary = json.loads(capfd.readouterr().out)
    assert (summary["seed"], summary["blas_threads"], summary["missed_tolerances"]) == (7, 1, [])
    _, tables = read_result(Path("a"))
    adds = [row for row in tables.measurements if (row["kernel"], row["dtype"]) == ("add", "float64")]
    assert [(row["size"], row["seed"]) for row in adds if row["role"] == "fit"] == [
        (n, 7) for n in ("10", "100", "1000", "100000")
    ]
    assert [(row["size"], row["seed"]) for row in adds if row["role"] == "held-out"] == [
        (n, 8) for n in ("31", "316", "10000")
    ]
    assert adds[3]["analytic"] == adds[3]["measured"] == 100_000
    assert main(["calibrate", *BARE, "--plan", str(PLAN), "--out", "b", "--jobs", "3"]) == 0
    assert "held-out error" in capfd.readouterr().out
    for name in ("measurements.csv", "corrections.csv"):
        assert contents("a")[name] == contents("b")[name]


def test_the_sweep_goes_on_and_tells_failed_from_skipped(capfd):
    Path("plan.toml").write_text("timeout = 3")
    ops = "crashes,hangs,hoards,needs_more,sound"
    assert main(arguments("--plan", "plan.toml", "--ops", ops, "--out", "out", "--json")) == 0
    printed = capfd.readouterr()
    summary = json.loads(printed.out)
    verdicts = {row["kernel"]: (row["status"], row["reason"].partition(":")[0]) for row in summary["kernels"]}
    assert verdicts == {
        "crashes": ("failed", "crashed"),
        "hangs": ("failed", "hung"),
        "hoards": ("failed", "ran out of memory"),
        "needs_more": ("skipped", "ModuleNotFoundError"),
        "sound": ("done", ""),
    }
    assert "failed: crashes float64: crashed" in printed.err
    assert {row["kernel"] for row in read_result(Path("out"))[1].measurements} == {"sound"}
    squares, broken = summary["steps"]
    assert (squares["analytic"], squares["measured"], round(squares["calibrated"])) == (96, 96, 96)
    assert (broken["status"], broken["reason"]) == ("failed", "ZeroDivisionError: division by zero")


def test_a_tolerance_that_is_missed_or_not_shown_exits_1(capfd):
    plan = "ops = ['crashes', 'inv']\ntolerance = 0.001\n[op.inv]\nsizes = [2, 3]\nheld_out = [90]"
    Path("plan.toml").write_text(plan)
    assert main(arguments("--plan", "plan.toml", "--out", "out")) == 1
    errors = capfd.readouterr().err
    assert "kernel inv is off by" in errors
    assert "kernel crashes could not be validated" in errors


def test_a_killed_sweep_leaves_the_earlier_result_and_is_resumed(capfd):
    options = ("--ops", "counted,gated,sound", "--jobs", 1, "--out", "out")
    assert main(arguments(*options)) == 0
    whole = contents("out")
    Path("gate").touch()
    with start(*options) as run:
        while not Path("waiting").exists() and run.poll() is None:
            time.sleep(0.01)
        run.send_signal(signal.SIGKILL)
    Path("gate").unlink()
    assert contents("out") == whole
    (log,) = Path("out").glob(".unfinished-*/episodes.log")
    with log.open("ab") as file:
        file.write(b'{"observ')

    assert main(arguments(*options, "--resume", "--seed", 5)) == 2
    assert "differs in its seed" in capfd.readouterr().err
    builds = Path("builds").read_text()
    assert main(arguments(*options, "--resume")) == 0
    assert "resumed: 1 of 3 episodes" in capfd.readouterr().err
    assert Path("builds").read_text() == builds
    assert contents("out") | {"profile.json": None} == whole | {"profile.json": None}  # which has the date
    assert not list(Path("out").glob(".unfinished-*"))


def test_the_log_has_each_action_and_the_final_reward():
    assert main(arguments("--ops", "sound", "--out", "out")) == 0
    table = read_log("out/episodes.log").table()
    assert set(table["context"]) == {"sound float64"}
    assert table["action"].tolist() == [16, 32, 64, 128, 0]
    assert table["last_measured"].tolist() == [0, 16, 32, 64, 128]
    assert table["reward"].tolist() == pytest.approx([0] * 5, abs=1e-6)


def test_what_a_library_does_only_on_its_first_call_is_not_measured():
    assert main(arguments("--ops", "lazy", "--out", "out")) == 0
    assert [row["measured"] for row in read_result(Path("out"))[1].measurements] == [16, 32]


def test_nodes_of_one_type_and_of_another_share_a_results_folder():
    runs = [start("--ops", "sound", "--seed", seed) for seed in (10, 20, 30)]
    Path("other.py").write_text(
        "from flopcal.harness import machine\nmachine.cpuinfo = lambda: {'model name': 'Other CPU'}\n"
        "machine.this_machine.cache_clear()\nFEATURES = {'one': lambda state: 1}"
    )
    runs.append(start("--ops", "sound", "--include", "other.py"))
    assert [run.wait() for run in runs] == [0] * 4
    folders = list(Path("results").iterdir())
    assert len(folders) == 2
    for folder in folders:
        profile, tables = read_result(folder)
        assert folder.name == profile.name
        assert {row["seed"] for row in tables.measurements} == {profile.seed, profile.seed + 1}
        assert not list(folder.glob(".*/"))


def test_the_measurements_outlive_a_failure_of_timing_and_report(monkeypatch, capfd):
    monkeypatch.setattr(pipeline, "_time", lambda *_: signal.raise_signal(signal.SIGKILL))
    monkeypatch.setattr(pipeline, "_report", lambda *_: 1 / 0)
    assert main(["calibrate", "--include", "own.py", "--ops", "sound", "--out", "out"]) == 0
    errors = capfd.readouterr().err
    assert "the result lacks its timing: was killed" in errors
    assert "the result lacks its report: ZeroDivisionError" in errors
    assert len(read_result(Path("out"))[1].measurements) == 5


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--out", "own.py/below"], "cannot write to own.py/below: Not a directory"),
        (["--out", "own.py"], "own.py"),
        (["--out", "/proc/flopcal"], "cannot write to /proc/flopcal"),
        (["--out", "x" * 300], "File name too long"),
        (["--ops", "frobnicate"], "unknown op 'frobnicate'"),
        (["--convention", "mine"], "mine"),
        (["--plan", "absent.toml"], "cannot read plan absent.toml"),
    ],
)
def test_bad_input_is_one_line_and_exit_2_before_anything_is_measured(capfd, options, cause):
    assert main(arguments("--ops", "counted", *options)) == 2
    (line,) = capfd.readouterr().err.splitlines()
    assert cause in line
    assert [path.name for path in Path().iterdir()] == ["own.py"]


def test_a_sweep_that_measures_nothing_keeps_the_earlier_result(capfd):
    assert main(arguments("--ops", "sound", "--out", "out")) == 0
    before = contents("out")
    assert main(arguments("--ops", "crashes", "--out", "out")) == 2
    assert "nothing was measured: crashes failed: crashed" in capfd.readouterr().err
    assert contents("out") == before
