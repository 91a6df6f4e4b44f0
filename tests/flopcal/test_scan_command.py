import json
import os
from pathlib import Path

import pytest

from flopcal.cli.main import main


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.py").write_text("import numpy as np\nnp.sin(np.zeros(3))\nnp.sin(1)\n")
    Path("b.py").write_text("from numpy import sin\nfrom sklearn.cluster import KMeans as K\nK(sin(1))\n")
    Path("broken.py").write_text("def f(:\n")


def scanned(capsys, *options):
    assert main(["scan", ".", *options]) == 0
    return capsys.readouterr()


def test_sites_and_functions_on_stdout_and_failures_on_stderr(cli):
    done = cli("scan", ".")
    assert done.returncode == 0
    assert done.stdout.startswith(
        "a.py:2: numpy.sin\na.py:2: numpy.zeros\na.py:3: numpy.sin\nb.py:3: sklearn."
    )
    assert ["numpy.sin", "3", "2", "yes"] in map(str.split, done.stdout.splitlines())
    assert done.stderr.splitlines() == [
        "could not scan broken.py: line 1: invalid syntax",
        "Files scanned: 2; failed: 1. Call sites: 5; without a formula: 1.",
    ]


def test_the_frequency_csv(capsys):
    expected = (
        "function,sites,files,formula\nnumpy.sin,3,2,yes\n"
        "numpy.zeros,1,1,not needed\nsklearn.cluster.KMeans,1,1,no\n"
    )
    assert scanned(capsys, "--csv").out == expected
    assert scanned(capsys, "--out", "ops.csv").out == ""
    assert Path("ops.csv").read_text() == expected


def test_json(capsys):
    assert json.loads(scanned(capsys, "--json", "--exclude", "a.py").out) == {
        "version": 1,
        "scanned": 1,
        "functions": [
            {"function": "numpy.sin", "sites": 1, "files": 1, "formula": "yes"},
            {"function": "sklearn.cluster.KMeans", "sites": 1, "files": 1, "formula": "no"},
        ],
        "sites": [
            {"file": "b.py", "line": 3, "function": "sklearn.cluster.KMeans", "formula": "no"},
            {"file": "b.py", "line": 3, "function": "numpy.sin", "formula": "yes"},
        ],
        "skipped": [],
        "failed": [{"path": "broken.py", "reason": "line 1: invalid syntax"}],
    }


def test_a_file_name_stays_text(capsys):
    Path("b.py").rename(os.fsdecode(b"=\x1b\xe9.py"))
    assert "'=\x1b\\udce9.py,3,numpy.sin,yes" in scanned(capsys, "--csv", "--by", "site").out
    assert "=\\x1b\\udce9.py:3: numpy.sin" in scanned(capsys, "--by", "site").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gone"], "cannot scan gone: No such file or directory"),
        ([".", "--out", "gone/ops.csv"], "cannot write gone/ops.csv: No such file or directory"),
        ([".", "--out", "a.py"], "--out a.py would overwrite a program"),
    ],
)
def test_bad_input_is_one_line_and_status_2(capsys, arguments, message):
    assert main(["scan", *arguments]) == 2
    assert capsys.readouterr().err == f"flopcal: {message}\n"
