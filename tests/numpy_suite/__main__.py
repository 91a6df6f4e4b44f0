"""Runs NumPy's own tests natively and then inside flopcal, and fails if any outcome differs."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

SUITES = {
    "linalg": "numpy.linalg",
    "fft": "numpy.fft",
    "umath": "numpy._core.tests.test_umath",
    "einsum": "numpy._core.tests.test_einsum",
}
ROOT = Path(__file__).parents[2]


def run(mode: str, modules: list[str], selection: str) -> dict[str, str]:
    """The outcome of each test, from a pytest process of its own."""
    with tempfile.TemporaryDirectory() as folder:
        outcomes = Path(folder, "outcomes.json")
        Path(folder, "pytest.ini").touch()  # keeps this project's settings out
        options = ["-q", "--tb=no", "-p", "no:cacheprovider", "-p", "tests.numpy_suite.plugin"]
        options += [f"--inside={mode}", f"--outcomes={outcomes}", "-m", "not slow", "-k", selection]
        path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
        start = time.monotonic()
        done = subprocess.run(
            [sys.executable, "-m", "pytest", *options, "--pyargs", *modules],
            cwd=folder,
            env={**os.environ, "PYTHONPATH": path},
            capture_output=True,
            text=True,
        )
        if done.returncode not in (0, 1) or not outcomes.exists():
            sys.exit(
                f"{done.stdout[-3000:]}{done.stderr[-3000:]}\n{mode}: pytest ended with {done.returncode}"
            )
        report = json.loads(outcomes.read_text())
    tally = ", ".join(
        f"{count:,} {outcome}" for outcome, count in Counter(report["outcomes"].values()).items()
    )
    flops = "" if mode == "native" else f", {report['flops']:,} FLOPs"
    print(f"{mode}: {tally} in {time.monotonic() - start:.0f} s{flops}", flush=True)
    if mode != "native" and not report["flops"]:
        sys.exit(f"{mode}: nothing was counted, so the comparison shows nothing")
    return report["outcomes"]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.numpy_suite", description=__doc__)
    parser.add_argument("mode", choices=["count", "trace"])
    parser.add_argument(
        "suites", nargs="*", help=f"{', '.join(SUITES)} (the default), or any NumPy test module"
    )
    parser.add_argument("-k", default="", help="as for pytest")
    options = parser.parse_args()
    modules = [SUITES.get(name, name) for name in options.suites or SUITES]
    native, inside = (run(mode, modules, options.k) for mode in ("native", options.mode))
    differing = sorted(test for test in native | inside if native.get(test) != inside.get(test))
    for test in differing:
        print(f"{test}: {native.get(test)} natively, {inside.get(test)} inside {options.mode}")
    print(f"{len(differing)} of {len(native):,} outcomes differ")
    return int(bool(differing))


if __name__ == "__main__":
    sys.exit(main())
