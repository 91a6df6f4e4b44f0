"""Code that is generated, rewritten, unloaded or too large for the cache."""

import ctypes
import mmap
import os
import platform
import threading

import pytest

from flopcal.harness.trace._trace import lib
from tests.harness.trace.support import Worker, block, build, exact

#: One scalar addition; a jump to the next instruction; return a constant under 256.
ADD, HOP, RETURN = {
    "x86_64": (b"\xf2\x0f\x58\xc0", b"\xeb\x00", lambda value: bytes([0xB8, value, 0, 0, 0, 0xC3])),
    "aarch64": (
        (0x1E602800).to_bytes(4, "little"),
        (0x14000001).to_bytes(4, "little"),
        lambda value: (0xD65F03C0 << 32 | 0x52800000 | value << 5).to_bytes(8, "little"),
    ),
}[platform.machine()]
READ_WRITE, READ_RUN = mmap.PROT_READ | mmap.PROT_WRITE, mmap.PROT_READ | mmap.PROT_EXEC

libc = ctypes.CDLL(None)
libc.mmap.restype = ctypes.c_void_p


def protect(address, size, protection):
    start = address - address % mmap.PAGESIZE
    assert libc.mprotect(ctypes.c_void_p(start), ctypes.c_size_t(address + size - start), protection) == 0


class Generator:
    """Writes one function after another at the same address, in one of the ways that JIT compilers do."""

    def __init__(self, programs, style, size=1 << 16):
        self.programs, self.style, self.size = programs, style, size
        if style == "two views":
            file = ctypes.CDLL(None).memfd_create(b"code", 0)  # conda's Python lacks the one in os
            os.ftruncate(file, size)
            self.written, self.address = (
                self.map(mode, mmap.MAP_SHARED, file) for mode in (READ_WRITE, READ_RUN)
            )
            os.close(file)
        else:
            flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
            self.written = self.address = self.map(READ_WRITE | READ_RUN, flags, -1)
        self.function = ctypes.CFUNCTYPE(ctypes.c_int)(self.address)

    def map(self, protection, flags, file):
        return libc.mmap(None, ctypes.c_size_t(self.size), protection, flags, file, ctypes.c_long(0))

    def write(self, code):
        if self.style == "reprotected":
            protect(self.address, self.size, READ_WRITE)
        ctypes.memmove(self.written, code, len(code))
        if self.style == "reprotected":
            protect(self.address, self.size, READ_RUN)
        self.programs.sync_code(ctypes.c_void_p(self.address), len(code))

    def run(self, adds):
        """The first block is always the same, so a change lies behind a link that was made earlier."""
        self.write(HOP + ADD * adds + RETURN(adds))
        assert self.function() == adds


@pytest.mark.parametrize("style", ["in place", "reprotected", "two views"])
def test_generated_code_that_reuses_its_address(programs, style):
    generator, sizes = Generator(programs, style), [10, 25, 0, 1, 200, 25, 3]
    assert [exact(generator.run, adds) for adds in sizes] == sizes
    assert exact(lambda: [generator.run(adds) for adds in sizes]) == sum(sizes)


def test_code_rewritten_by_another_thread(programs):
    generator = Generator(programs, "in place")
    with Worker() as pool, block() as session:
        for adds in (10, 25, 3):
            pool.call(generator.write, ADD * adds + RETURN(adds))
            assert generator.function() == adds
    assert session.reading().flops == 38


def test_a_full_cache_is_emptied_and_counting_goes_on(programs):
    blocks = 70_000
    generator = Generator(programs, "in place", size=1 << 20)
    generator.write((ADD + HOP) * blocks + RETURN(9))
    overflows, results = lib.trace_overflows(), []
    thread = threading.Thread(target=lambda: results.append(generator.function()))  # its cache is small
    assert exact(lambda: (thread.start(), thread.join())) == blocks
    assert results == [9]
    assert lib.trace_overflows() > overflows


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    """Alike but for one number, so that the loader gives each the address of the one before."""
    folder = tmp_path_factory.mktemp("trace")
    source = folder / "work.c"
    source.write_text(
        "int work(void) { volatile double x = 0; for (int i = 0; i < N; i++) x += 1; return N; }"
    )
    return {count: build(folder / f"{count}.so", source, f"-DN={count}") for count in (10, 25)}


def test_dlclose_then_dlopen(programs, libraries):
    def call(*counts):
        assert tuple(programs.call_library(bytes(libraries[count])) for count in counts) == counts

    assert exact(call, 10, 25, 10, 25) == 70
    with Worker() as pool:
        assert exact(lambda: [(call(10), pool.call(call, 25)) for _ in range(3)]) == 105


def test_a_library_replaced_between_blocks(libraries):
    for count in (10, 25, 10):
        library = ctypes.CDLL(libraries[count])
        assert exact(library.work) == count
        libc.dlclose(ctypes.c_void_p(library._handle))


def test_a_library_patched_inside_a_block(programs, libraries):
    library = ctypes.CDLL(libraries[10])
    address = ctypes.cast(library.work, ctypes.c_void_p).value

    def patch(adds):
        code = ADD * adds + RETURN(adds)
        protect(address, len(code), READ_WRITE | READ_RUN)
        ctypes.memmove(address, code, len(code))
        programs.sync_code(ctypes.c_void_p(address), len(code))
        return library.work()

    results = []
    assert exact(lambda: results.extend([library.work(), patch(2), patch(1)])) == 13
    libc.dlclose(ctypes.c_void_p(library._handle))
    assert results == [10, 2, 1]


def test_a_large_import(script):
    script("""
        with block() as outer:
            import numpy, scipy.linalg
            matrix = numpy.ones((256, 256))
            product = exact(scipy.linalg.blas.dgemm, 1, matrix, matrix)
        assert 2 * 256**3 <= product < 2.05 * 256**3
        assert outer.reading().flops >= product
        # On import, NumPy 2.0 runs lscpu, and takes logarithms of long doubles on the x87.
        assert all("child" in caveat or "fyl2x" in caveat for caveat in outer.reading().caveats)
    """)
