"""What a warm, empty measurement on the `perf` back end costs beyond its system calls.

Where there is no PMU, software events take the same path through the shim and the kernel.
"""

import resource

from timing import best_seconds, verdict

import flopcal
from flopcal.harness import perf
from flopcal.harness.backend import Backend
from flopcal.harness.perf._shim import ffi, lib
from flopcal.harness.perf.backend import PerfBackend
from flopcal.harness.perf.counters import Counters
from flopcal.harness.perf.host import Pmu, this_host
from flopcal.harness.perf.instrument import Instrument
from flopcal.harness.perf.tables import Event, EventSet
from flopcal.harness.rule import STANDARD

BATCH = 4  # short, so that some rounds escape every interruption
MOST_MICROSECONDS = 20
# Opening any other software event patches the kernel's code, which no PMU event does.
DUMMY_EVENTS = (Event("dummy", config=9, weight=1),) * 4


def one_pass_backend() -> tuple[Backend, str]:
    try:
        backend = perf.load()
        backend.open(backend.rule, repeatable=False)
    except flopcal.FlopcalError as error:
        instrument = Instrument(this_host(), Pmu("software", 1, None), EventSet(DUMMY_EVENTS))
        return PerfBackend(instrument, len(DUMMY_EVENTS), STANDARD), f"four software events ({error})"
    return backend, f"the {backend.rule} events"


def empty_blocks() -> None:
    for _ in range(BATCH):
        with flopcal.measure(backend="perf"):
            pass


def shim_alone(counters: Counters) -> None:
    """The system calls, and the C code around them."""
    block, request = ffi.new("block *"), counters._request
    for _ in range(BATCH):
        lib.block_start(block, request)
        lib.block_stop(block)


def user_share_of_shim(counters: Counters) -> float:
    before = resource.getrusage(resource.RUSAGE_THREAD)
    for _ in range(5000):
        shim_alone(counters)
    after = resource.getrusage(resource.RUSAGE_THREAD)
    user, system = after.ru_utime - before.ru_utime, after.ru_stime - before.ru_stime
    return user / (user + system)


def main() -> None:
    backend, events = one_pass_backend()
    (counters,) = backend.open(backend.rule, repeatable=False)._counters
    perf.load = lambda: backend
    seconds = best_seconds({"whole": empty_blocks, "shim": lambda: shim_alone(counters)}, rounds=2000)
    whole, shim = (1e6 * seconds[name] / BATCH for name in ("whole", "shim"))
    kernel = shim * (1 - user_share_of_shim(counters))
    print(f"An empty block on {events}")
    print(f"  in all          {whole:6.1f} µs")
    print(f"  system calls    {kernel:6.1f} µs")
    print(f"  beyond them     {whole - kernel:6.1f} µs ({verdict(whole - kernel, MOST_MICROSECONDS)})")


if __name__ == "__main__":
    main()
