"""The environment that `make calibrate PYTHON=...` builds on top of a lab's own."""

import runpy
import subprocess
import sys
from pathlib import Path

TOOL = runpy.run_path(str(Path(__file__).parent.parent / "tools/in_environment.py"))
PROJECT = """
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
"""
BACKEND = """
from importlib.util import find_spec
raise SystemExit(f"the build sees the lab: {bool(find_spec('of_the_lab'))}")
"""


def test_a_lab_s_packages_reach_programs_but_not_builds(tmp_path, monkeypatch):
    lab, linked, project = (tmp_path / name for name in ("site-packages", "linked", "project"))
    for folder, files in {
        lab: {"of_the_lab.py": "", "editable.pth": str(linked)},
        linked: {"of_a_link.py": ""},
        project: {"pyproject.toml": PROJECT, "backend.py": BACKEND},
    }.items():
        folder.mkdir()
        for name, text in files.items():
            (folder / name).write_text(text)
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "ours"], check=True)
    python = tmp_path / "ours/bin/python"
    with monkeypatch.context() as patch:
        patch.setattr(sys, "path", ["", str(lab)])
        patch.setattr("site.getsitepackages", list)
        assert TOOL["lend_packages"](python, "2.0.2") == ["numpy==2.0.2"]

    subprocess.run([python, "-c", "import of_the_lab, of_a_link"], check=True)
    pip = [python, "-m", "pip", "wheel", "--no-index", "--disable-pip-version-check", project]
    built = subprocess.run(pip, capture_output=True, text=True, cwd=tmp_path)
    assert "the build sees the lab: False" in built.stdout + built.stderr
