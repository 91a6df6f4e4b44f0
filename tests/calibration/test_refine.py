import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import flopcal
from flopcal.calibration.result import read_result
from flopcal.cli.main import main

# Nearly the identity, which the eigensolver finishes far sooner than the sweep's random matrices.
SCRIPT = """
import os, sys
import numpy as np
seed, n = map(int, sys.argv[1:])
u = np.random.default_rng(seed).standard_normal((n, 2))
np.linalg.eigh(u @ u.T + np.eye(n))
print("the program's own output")
os.chdir("/")
"""
BARE = ["calibrate", "--backend", "trace", "--no-report"]
SWEEP = ["--ops", "eigh", "--dtypes", "float64", "--quick"]


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("swept")
    assert main([*BARE, *SWEEP, "--out", str(folder)]) == 0
    return folder


@pytest.fixture
def base(swept, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("script.py").write_text(SCRIPT)
    return shutil.copytree(swept, Path("base"))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


def error_on_another_run(profile):
    u = np.random.default_rng(5).standard_normal((104, 2))
    matrix = u @ u.T + np.eye(104)
    with threadpool_limits(1):
        result = flopcal.compare(lambda: np.linalg.eigh(matrix), profile=profile, backend="trace")
    return abs(result.calibrated.flops / result.measured - 1)


def test_a_refined_profile_predicts_other_seeds_and_sizes_and_the_original_is_kept(base, capfd):
    before = contents(base)
    capfd.readouterr()
    assert (
        main([*BARE, "--profile", "base", "--out", "tuned", "--json", "--from", "script.py", "1", "96"]) == 0
    )
    printed = capfd.readouterr()
    assert json.loads(printed.out)["programs"] == ["script.py 1 96"]
    assert "the program's own output" in printed.err
    assert contents(base) == before
    assert error_on_another_run("base") > 0.2
    assert error_on_another_run("tuned") < 0.06


def test_programs_add_up_in_place_and_the_sweeps_data_stays(base):
    def raw(rows):
        return [row | {"predicted": None} for row in rows if row["role"] != "program"]

    log, measurements = contents(base)["episodes.log"], read_result(base)[1].measurements
    for size in ("40", "50", "40"):
        assert main([*BARE, "--out", "base", "--from", "script.py", "1", size]) == 0
    profile, tables = read_result(base)
    assert profile.programs == ("script.py 1 40", "script.py 1 50")
    assert sum((row["role"], row["op"]) == ("program", "eigh") for row in tables.measurements) == 2
    assert (raw(tables.measurements), contents(base)["episodes.log"]) == (raw(measurements), log)
    assert main(["check", "base"]) == 0


def test_a_new_sweep_warns_before_it_replaces_a_refined_profile(base, capfd):
    replace(flopcal.load_profile(base), programs=("train.py",)).write(base / "profile.json")
    assert main([*BARE, *SWEEP, "--out", "base"]) == 0
    assert "will replace the result in base, refined on train.py" in capfd.readouterr().err


def test_without_a_profile_a_sweep_comes_first(base):
    assert main([*BARE, *SWEEP, "--from", "-m", "script", "1", "20"]) == 0
    profile, tables = read_result(next(Path("results").iterdir()))
    assert profile.programs == ("-m script 1 20",)
    assert {row["role"] for row in tables.measurements} == {"fit", "held-out", "program"}


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (SCRIPT + "1 / 0", "ended with status 1"),
        (SCRIPT + "os._exit(0)", "ended its process"),
        ("pass", "made no NumPy call"),
    ],
    ids=["raises", "vanishes", "idle"],
)
def test_a_program_that_fails_leaves_the_profile_as_it_was(base, capfd, source, cause):
    before = contents(base)
    Path("script.py").write_text(source)
    assert main([*BARE, "--out", "base", "--from", "script.py", "1", "8"]) == 2
    assert cause in capfd.readouterr().err.splitlines()[-1]
    assert contents(base) == before
    assert not list(base.glob(".*/"))


def test_a_profile_from_elsewhere_is_not_mixed_with_measurements_from_here(base, capfd):
    profile = flopcal.load_profile(base)
    replace(profile, machine=replace(profile.machine, blas_kernel="Other")).write(base / "profile.json")
    assert main([*BARE, "--out", "base", "--from", "script.py", "1", "8"]) == 2
    assert "BLAS kernel Other" in capfd.readouterr().err
