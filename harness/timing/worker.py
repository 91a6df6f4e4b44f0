"""The process that holds pyperf's Runner, which parses arguments, prints, exits and can exist only once.

It reads `request.json` in the folder that it is given, and answers order N with `N.json` or `N.error`.
"""

import json
import sys
import time
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import pyperf
from threadpoolctl import threadpool_limits


def main(folder: Path) -> None:
    request = json.loads((folder / "request.json").read_text(encoding="utf-8"))
    sys.path[:] = request["path"]
    runner = pyperf.Runner()
    runner.parse_args(request["options"])
    (folder / "started").touch()
    for index, order in enumerate(request["orders"]):
        try:
            _time(runner, order).dump(str(folder / f"{index}.json"))
        except Exception as error:
            reason = " ".join(f"{type(error).__name__}: {error}".split())
            (folder / f"{index}.error").write_text(reason, encoding="utf-8")


def _time(runner: pyperf.Runner, order: Mapping[str, Any]) -> pyperf.Benchmark:
    work = getattr(import_module(order["module"]), order["function"])(*order["arguments"])
    runner.args.loops = order["loops"]
    with threadpool_limits(1):
        work()  # a slow first call would end the search for the number of loops at once
        return runner.bench_time_func(order["name"], _seconds, work)


def _seconds(loops: int, work: Callable[[], object]) -> float:
    repeats = range(loops)
    start = time.perf_counter()
    for _ in repeats:
        work()
    return time.perf_counter() - start


if __name__ == "__main__":
    main(Path(sys.argv[1]))
