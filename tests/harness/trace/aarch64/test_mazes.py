"""Random control flow, which takes the linker through orders that compiled code seldom does.

A maze hashes into x0 the path that it takes and the flags that it meets, and counts its own additions in x1.
"""

import ctypes
import random

import pytest

from tests.harness.trace.support import block, build

MAZES, ROOMS = 40, 24
CONDITIONS = ("eq", "ne", "cs", "cc", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le")
FURNITURE = (
    "fadd d0, d0, d0; add x1, x1, 1",
    "fadd v1.4s, v1.4s, v1.4s; add x1, x1, 4",
    "add x0, x0, x0, lsl 1",
    "adcs x0, x0, x16",
    "subs x0, x0, x17; ror x0, x0, 1",
    "add x17, x17, x15; eor x16, x16, x0",
    "ldxr x4, [x2]",
    "stxr w4, x0, [x2]",
    "bl 9f",
)


def room(rng, maze, number):
    def door(first=number + 1):
        return f".L{maze}_{rng.randrange(first, ROOMS + 1)}"

    exits = (
        "",
        f"b {door()}",
        f"b.{rng.choice(CONDITIONS)} {door()}",
        f"tbz x0, {rng.randrange(64)}, {door()}; b {door()}",
        f"and x4, x0, 2; cbnz x4, {door()}",
        f"subs x3, x3, 1; b.gt {door(0)}",  # the only ways back, so that it ends
        f"sub x3, x3, 1; tbz x3, 63, {door(0)}",
        f"adr x4, {door()}; br x4",
    )
    return [f".L{maze}_{number}:", *rng.choices(FURNITURE, k=rng.choice((0, 0, 1, 3))), rng.choice(exits)]


def maze(rng, number):
    return [
        f".globl maze{number}; maze{number}:",
        "mov x2, x1; mov x5, x30; mov x15, x0; mov x16, x0; mov x17, x0; mov x3, 40; mov x1, 0; cmp x0, x3",
        *(line for place in range(ROOMS) for line in room(rng, number, place)),
        f".L{number}_{ROOMS}: str x1, [x2]; ret x5",
        "9: adc x0, x0, x0; ret",
    ]


@pytest.fixture(scope="module")
def mazes(tmp_path_factory):
    rng, source = random.Random(11), tmp_path_factory.mktemp("aarch64") / "mazes.s"
    lines = [line for number in range(MAZES) for line in maze(rng, number)]
    source.write_text("\n".join([*lines, '.section .note.GNU-stack, ""', ""]))
    return ctypes.CDLL(build(source.with_suffix(".so"), source))


def walk(function):
    function.restype, additions = ctypes.c_uint64, ctypes.c_uint64()
    seeds = [ctypes.c_uint64(seed * 0x9E3779B97F4A7C15) for seed in range(12)]
    return [(function(seed, ctypes.byref(additions)), additions.value) for seed in seeds]


def test_paths_and_counts_are_the_native_ones(mazes):
    functions = [mazes[f"maze{number}"] for number in range(MAZES)]
    native = [walk(function) for function in functions]
    with block() as session:
        assert [walk(function) for function in functions] == native
    assert session.reading().flops == sum(additions for walks in native for _, additions in walks) > 0
