import os
import platform

import pytest

from flopcal.harness.emulation import is_emulated
from flopcal.harness.machine import this_machine

X86_64, AARCH64 = 62, 183
#: What a Graviton 2 says, and also a newer qemu-user that plays one.
NEOVERSE_N1 = {"CPU implementer": "0x41", "CPU part": "0xd0c"}


def make_proc(folder, shown, real):
    """Each program is (name, ELF machine)."""
    for link, (name, machine) in {"self": shown, "thread-self": real}.items():
        (folder / name).write_bytes(b"\x7fELF".ljust(18, b"\0") + machine.to_bytes(2, "little"))
        (folder / link).mkdir()
        (folder / link / "exe").symlink_to(folder / name)
    return folder


@pytest.mark.parametrize(
    ("real", "expected"),
    [
        (("python", AARCH64), False),
        (("loader", AARCH64), False),
        (("qemu-aarch64-static", X86_64), True),
        (("qemu-aarch64", AARCH64), True),
        (("translator", X86_64), True),
    ],
)
def test_the_program_that_the_kernel_really_runs(tmp_path, real, expected):
    assert is_emulated(NEOVERSE_N1, make_proc(tmp_path, ("python", AARCH64), real)) is expected


@pytest.mark.parametrize(
    ("cpu", "expected"),
    [
        (NEOVERSE_N1, False),
        ({"CPU implementer": "0x61", "CPU part": "0x000"}, False),
        ({"CPU implementer": "0x00", "CPU part": "0x000"}, False),
        ({"CPU implementer": "0x00", "CPU part": "0x051"}, True),
        ({"model name": "QEMU TCG CPU version 2.5+"}, True),
        ({"model name": "QEMU Virtual CPU version 2.5+"}, False),  # KVM's default, on a real processor
        ({}, False),
    ],
)
def test_whole_machines(tmp_path, cpu, expected):
    assert is_emulated(cpu, tmp_path) is expected


@pytest.mark.skipif("FLOPCAL_EMULATOR" not in os.environ, reason="`make test-aarch64` runs this under qemu")
def test_the_facts_of_an_emulated_machine_say_so():
    machine = this_machine()
    assert machine.emulated
    assert machine.cpu == f"emulated {os.environ['QEMU_CPU']}"
    assert machine.architecture == platform.machine() == "aarch64"
