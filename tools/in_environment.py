"""Runs Python in a virtual environment of this checkout, which is made and built on first use.

With --borrow the environment sees the packages of the interpreter that runs this script, so that a lab's
own NumPy is the one calibrated. Nothing is ever installed there.
"""

from __future__ import annotations

import argparse
import fcntl
import hashlib
import os
import platform
import shutil
import site
import subprocess
import sys
import sysconfig
from importlib import metadata, util
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parent.parent
BUILD_INPUTS = ("pyproject.toml", "setup.py", "src/flopcal/*.h")
NATIVE_FOLDERS = ("counting", "harness")
OLDEST_PYTHON = (3, 11)
OLDEST_NUMPY = 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--borrow", action="store_true", help="use this interpreter's NumPy")
    parser.add_argument("--extra", action="append", default=[], help="an extra of pyproject.toml")
    parser.add_argument("--also", action="append", default=[], help="a further requirement")
    parser.add_argument("--name", default="", help="keep a separate environment under this name")
    parser.add_argument("arguments", nargs="+", help="for python, after --")
    args = parser.parse_args()
    check_toolchain()
    lab_numpy = borrowed_numpy() if args.borrow else None
    folder = ROOT / ".venvs" / digest(sys.executable, sys.version, platform.machine(), lab_numpy, args.name)
    folder.parent.mkdir(exist_ok=True)
    with (folder.parent / "lock").open("w") as lock:  # jobs on several nodes may share this checkout
        fcntl.flock(lock, fcntl.LOCK_EX)
        python = prepare(folder, lab_numpy, args.extra, args.also)
    os.environ["PATH"] = f"{python.parent}{os.pathsep}{os.environ.get('PATH', '')}"
    os.execv(python, [str(python), *args.arguments])


def check_toolchain() -> None:
    if sys.version_info[:2] < OLDEST_PYTHON:
        fail(f"{sys.executable} is Python {platform.python_version()}; 3.11 or later is needed (set PYTHON=)")
    if not (Path(sysconfig.get_path("include")) / "Python.h").exists():
        fail(f"the headers of {sys.executable} are missing (on Debian and Ubuntu: apt install python3-dev)")
    if util.find_spec("ensurepip") is None:
        fail(f"{sys.executable} cannot make environments (on Debian and Ubuntu: apt install python3-venv)")


def borrowed_numpy() -> tuple[str, str] | None:
    """The version and place of this interpreter's NumPy."""
    spec = util.find_spec("numpy")
    if spec is None or spec.origin is None:
        say(f"{sys.executable} has no NumPy, so the newest is used, in an environment of our own")
        return None
    version = metadata.version("numpy")
    if int(version.partition(".")[0]) < OLDEST_NUMPY:
        fail(f"{sys.executable} has NumPy {version}; NumPy 2 is needed, and yours is never changed")
    return version, spec.origin


def prepare(folder: Path, lab_numpy: tuple[str, str] | None, extras: list[str], also: list[str]) -> Path:
    python = folder / "bin/python"
    stamp = folder / "installed"
    wanted = {f"sources {sources_digest()}", *extras, *also}
    installed = set(stamp.read_text().splitlines()) if stamp.exists() else set()
    if wanted <= installed and any((ROOT / "counting").rglob(f"*{sysconfig.get_config_var('EXT_SUFFIX')}")):
        return python
    if not stamp.exists():
        say(f"making {folder.relative_to(ROOT)}")
        shutil.rmtree(folder, ignore_errors=True)  # an interrupted attempt
        run(sys.executable, "-m", "venv", str(folder))
    say("installing and building flopcal")
    pinned = lend_packages(python, lab_numpy[0]) if lab_numpy else []
    project = f"{ROOT}[{','.join(extras)}]" if extras else str(ROOT)
    run(
        str(python),
        "-m",
        "pip",
        "install",
        "-q",
        "--disable-pip-version-check",
        "-e",
        project,
        *also,
        *pinned,
    )
    if lab_numpy and answer(python, "import numpy; print(numpy.__file__)") != lab_numpy[1]:
        fail(f"the environment does not load the NumPy of {sys.executable}; run `make clean` and try again")
    stamp.write_text("\n".join(wanted | {line for line in installed if not line.startswith("sources ")}))
    return python


def lend_packages(python: Path, numpy_version: str) -> list[str]:
    """Put this interpreter's packages behind the environment's own, and return what pip must not replace."""
    folders = [entry for entry in sys.path[1:] if Path(entry).name in ("site-packages", "dist-packages")]
    folders += [entry for entry in site.getsitepackages() if entry not in folders and Path(entry).is_dir()]
    own = Path(answer(python, "import sysconfig; print(sysconfig.get_path('purelib'))"))
    # pip hides a plain line from its builds, where a lab's old setuptools would shadow the one they ask for.
    # The line of code reads the lab's own .pth files.
    lines = (f"{entry}\nimport site; site.addsitedir({entry!r})\n" for entry in folders)
    (own / "lab.pth").write_text("".join(lines))
    return [f"numpy=={numpy_version}"]


def sources_digest() -> str:
    patterns = [*BUILD_INPUTS]
    patterns += [f"{folder}/**/{name}" for folder in NATIVE_FOLDERS for name in ("*.[chS]", "build.py")]
    files = sorted(path for pattern in patterns for path in ROOT.glob(pattern))
    return digest(ROOT, os.environ.get("CFLAGS"), *(path.read_bytes() for path in files))


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def answer(python: Path, code: str) -> str:
    return subprocess.run([python, "-c", code], stdout=subprocess.PIPE, text=True).stdout.strip()


def run(*command: str) -> None:
    if subprocess.run(command, stdout=sys.stderr).returncode:
        fail(f"`{' '.join(command[1:4])}` failed; its output is above. Building needs a C compiler")


def say(text: str) -> None:
    print(f"flopcal: {text}", file=sys.stderr)


def fail(text: str) -> NoReturn:
    say(text)
    sys.exit(2)


if __name__ == "__main__":
    main()
