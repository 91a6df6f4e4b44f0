"""Whether this process runs on an emulated CPU. Counts taken there are exact, and timings mean nothing."""

from collections.abc import Mapping
from pathlib import Path

_ELF_MACHINE = slice(18, 20)


def is_emulated(cpu: Mapping[str, str], proc: Path = Path("/proc")) -> bool:
    """`cpu` holds the fields of /proc/cpuinfo."""
    return _runs_in_translator(proc) or _is_software_model(cpu)


def _runs_in_translator(proc: Path) -> bool:
    """qemu-user makes up uname, /proc/self/exe and lately /proc/cpuinfo, but not the exe of a thread."""
    shown, real = proc / "self/exe", proc / "thread-self/exe"
    try:
        if shown.readlink() == real.readlink():
            return False
        return "qemu" in real.readlink().name or _elf_machine(shown.readlink()) != _elf_machine(real)
    except OSError:
        return False


def _elf_machine(program: Path) -> bytes:
    with program.open("rb") as file:
        return file.read(_ELF_MACHINE.stop)[_ELF_MACHINE]


def _is_software_model(cpu: Mapping[str, str]) -> bool:
    """A whole emulated machine gives itself away only as qemu's `max` CPU."""
    is_arm_max = (cpu.get("CPU implementer"), cpu.get("CPU part")) == ("0x00", "0x051")
    return is_arm_max or cpu.get("model name", "").startswith("QEMU TCG CPU")
