"""Every instruction that the translator rewrites leaves the registers as it does natively."""

import ctypes
import mmap
import shutil

import pytest

from flopcal.harness.trace._trace import lib
from tests.harness.trace.aarch64.cpu import libc, needs
from tests.harness.trace.support import Worker, block, exact, wait_until

FLOPS = {
    "addresses": 0,
    "literals": 0,
    "indirect_branches": 6,
    "conditional_branches": 12,
    "loops": 1811,
    "lone_jump": 2,
    "many_kinds": 50,
    "system_call": 0,
    "atomic_maximum": 0,
    "rotated_exchange": 0,
    "wide_exchange": 0,
    "abandoned_exchange": 3,
}
PROT_BTI = 0x10
EVERYTHING = mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC


def address_of(function):
    return ctypes.cast(function, ctypes.c_void_p).value


def protect(start, end, protection):
    start -= start % mmap.PAGESIZE
    assert libc.mprotect(ctypes.c_void_p(start), ctypes.c_size_t(end - start), protection) == 0


@pytest.fixture(scope="module")
def writable_cases(cases, tmp_path_factory):
    """A second copy, which the counter checks whenever it runs."""
    copy = ctypes.CDLL(shutil.copy(cases._name, tmp_path_factory.mktemp("aarch64")))
    with block():
        protect(address_of(copy.first_case), address_of(copy.last_case), EVERYTHING)
    return copy


@pytest.mark.parametrize("library", ["cases", "writable_cases"])
@pytest.mark.parametrize(
    ("name", "flops"),
    [*FLOPS.items(), pytest.param("signed_branches", 6, marks=needs("pointer authentication"))],
)
def test_registers_flags_and_counts(request, library, name, flops):
    case = request.getfixturevalue(library)[name]
    native, first, linked = ((ctypes.c_uint64 * 34)() for _ in range(3))
    case(native)
    assert exact(lambda: (case(first), case(linked))) == 2 * flops
    assert list(first) == list(linked) == list(native)
    assert native[29] == 0x1100 + 29


@needs("BTI")
def test_a_thread_leaves_its_cache_into_code_that_bti_guards(cases):
    """Only a return may land in the middle of it."""
    start, end = address_of(cases.spin_until_told), address_of(cases.last_case)
    order, states = ctypes.c_int(0), []
    memory = mmap.mmap(-1, mmap.PAGESIZE, flags=mmap.MAP_PRIVATE)
    memory.write(ctypes.string_at(start, end - start))
    copy = ctypes.addressof(ctypes.c_char.from_buffer(memory))
    protect(copy, copy + mmap.PAGESIZE, mmap.PROT_READ | mmap.PROT_EXEC | PROT_BTI)
    spin = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(copy)
    with Worker() as pool:
        with block():
            done = pool.submit(lambda: (states.append(lib.trace_inside()), spin(ctypes.byref(order))))
            wait_until(lambda: order.value == 1)
        order.value = 2
        done.result()
        states.append(pool.call(lib.trace_inside))
    assert states == [1, 0]


def test_a_thread_can_unmap_its_own_stack(cases):
    """As musl's detached threads do, with no use for a stack between that and their exit."""
    size = 1 << 16
    libc.mmap.restype = ctypes.c_void_p
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
    stack = libc.mmap(None, ctypes.c_size_t(size), mmap.PROT_READ | mmap.PROT_WRITE, flags, -1, None)
    assert exact(cases.unmap_own_stack, ctypes.c_void_p(stack), ctypes.c_size_t(size)) == 1
