"""Random control flow, which takes the linker through orders that compiled code seldom does.

A maze hashes the path that it takes and the flags that it meets, and counts its own additions.
"""

import ctypes
import mmap
import random

import pytest

from tests.harness.trace.support import block, build

MAZES, ROOMS = 150, 24
CONDITIONS = ("o", "b", "e", "be", "s", "p", "l", "le", "no", "ae", "ne", "a", "ns", "np", "ge", "g")
FURNITURE = (
    "addsd xmm0, xmm0; lea rsi, [rsi + 1]",
    "addps xmm1, xmm1; lea rsi, [rsi + 4]",
    "lea rax, [rax + 2 * rax + 7]",
    "adc rax, r11",
    "sub rax, r10; ror rax, 1",
    "add r10, rcx",
    "xchg rcx, r11",
    "mov [rdi + 8], rax",
    "call 9f",
)


def room(rng, maze, number):
    def door(first=0):
        return f".L{maze}_{rng.randrange(first, ROOMS + 1)}"

    onward = number + 1
    exits = (
        "",
        f"jmp {door(onward)}",
        f"j{rng.choice(CONDITIONS)} {door(onward)}",
        f"j{rng.choice(CONDITIONS)} {door(onward)}; jmp {door(onward)}",
        f"dec r8; jg {door()}",  # the only way back, so that it ends
        f"dec r8; jg {door()}",
        f"lea rdx, [rip + {door(onward)}]; jmp rdx",
    )
    return [f".L{maze}_{number}:", *rng.choices(FURNITURE, k=rng.choice((0, 0, 1, 3))), rng.choice(exits)]


def maze(rng, number):
    return [
        f".globl maze{number}, end{number}; maze{number}:",
        "mov rax, rsi; mov r10, rsi; mov r11, rsi; mov rcx, rsi; mov r8d, 40; xor esi, esi; cmp rax, r8",
        *(line for place in range(ROOMS) for line in room(rng, number, place)),
        f".L{number}_{ROOMS}: mov [rdi], rsi; ret",
        f"9: rcl rax, 1; ret; end{number}:",
    ]


@pytest.fixture(scope="module")
def mazes(tmp_path_factory):
    rng, source = random.Random(11), tmp_path_factory.mktemp("trace") / "mazes.s"
    lines = [line for number in range(MAZES) for line in maze(rng, number)]
    source.write_text("\n".join([".intel_syntax noprefix", *lines, '.section .note.GNU-stack, ""', ""]))
    return ctypes.CDLL(build(source.with_suffix(".so"), source))


def address_of(symbol):
    return ctypes.cast(symbol, ctypes.c_void_p).value


def walk(address):
    function = ctypes.CFUNCTYPE(ctypes.c_uint64, ctypes.c_void_p, ctypes.c_uint64)(address)
    out, seeds = (ctypes.c_uint64 * 2)(), [seed * 0x9E3779B97F4A7C15 % 2**64 for seed in range(12)]
    return [(function(out, seed), out[0]) for seed in seeds]


@pytest.mark.parametrize("where", ["in a library", "in writable memory"])
def test_paths_and_counts_are_the_native_ones(mazes, where):
    start = base = address_of(mazes.maze0)
    if where == "in writable memory":
        code = ctypes.string_at(start, address_of(mazes[f"end{MAZES - 1}"]) - start)
        memory = mmap.mmap(-1, len(code), mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
        memory.write(code)
        base = ctypes.addressof(ctypes.c_char.from_buffer(memory))
    for number in range(MAZES):
        address = base + address_of(mazes[f"maze{number}"]) - start
        native = walk(address)
        with block() as session:
            assert walk(address) == native, number
        assert session.reading().flops == sum(additions for _, additions in native), number
