"""The work of an aarch64 instruction, read from capstone's text: a second opinion on the counter's masks."""

import re
from functools import cache
from typing import NamedTuple

from capstone import CS_ARCH_ARM64, CS_MODE_ARM, Cs

_PATTERNS = {
    "add": r"fadd[pav]?|fsubr?|fabd|fcadd",
    "mul": r"fn?mul|fmulx|ftsmul",
    "div": r"fdivr?",
    "sqrt": r"fsqrt",
    "fma": r"fn?m(add|sub|la|ls|ad|sb)|fcmla|frecps|frsqrts|ftmad|b?fml[as]l[2bt]?|bfdot|b?fmmla|b?fmop[as]",
    "minmax": r"f(min|max)(nm)?[pv]?",
    "compare": r"fc?cmpe?|fcm(eq|ne|ge|gt|le|lt|uo)|fac(ge|gt)",
    "convert": r"b?fcvt\w*|[su]cvtf|fjcvtzs",
    "round": r"frint\w+",
    "estimate": r"frecpe|frsqrte",
    "other": r"frecpx|fscale|flogb|fexpa|ftssel",
    None: r"fmov|fabs|fneg|fcsel|fdup|fcpy|bf[imc]|bfxil|(?!b?f|[su]cvtf).*",
}
_REDUCTION = re.compile(r"f(add|min|max)(nm)?v")
_BITS = {"b": 8, "h": 16, "s": 32, "d": 64}
_DISASSEMBLER = Cs(CS_ARCH_ARM64, CS_MODE_ARM)


class Work(NamedTuple):
    kind: str
    precision: str
    width: str
    lanes: int
    masked: bool = False


class Register(NamedTuple):
    bank: str  # "scalar", "v", "z" or "za"
    bits: int  # of an element
    elements: int | None  # None where the vector length decides


@cache
def disassemble(word):
    """(mnemonic, operands), or None if capstone does not know the word."""
    for _, _, mnemonic, operands in _DISASSEMBLER.disasm_lite(word.to_bytes(4, "little"), 0):
        return mnemonic, operands
    return None


@cache
def _kind_of(mnemonic):
    (kind,) = (kind for kind, pattern in _PATTERNS.items() if re.fullmatch(pattern, mnemonic))
    return kind


def _registers(operands):
    for operand in operands.split(", "):
        if found := re.fullmatch(r"([hsd])\d+", operand):
            yield Register("scalar", _BITS[found[1]], 1)
        elif found := re.fullmatch(r"(v|z|za)\d+\.(\d*)([hsd])", operand):
            yield Register(found[1], _BITS[found[3]], int(found[2]) if found[2] else None)


def _working_register(mnemonic, registers):
    """The one whose elements have the precision of the work."""
    if mnemonic.endswith("cvtf"):
        return registers[0]
    return registers[-1]


def _lanes(mnemonic, registers, vector_bits):
    elements = vector_bits // max(register.bits for register in registers)
    if _REDUCTION.fullmatch(mnemonic):
        return elements - 1
    if "mop" in mnemonic:
        return elements * elements * (registers[0].bits // registers[-1].bits)
    # Each result is a sum of this many products.
    return elements * {"bfdot": 2, "fmmla": 2, "bfmmla": 4}.get(mnemonic, 1)


@cache
def work_of(word, scalable_bits):
    """None for an instruction that does no floating-point work. The word must be one that capstone knows."""
    mnemonic, operands = disassemble(word)
    if not (kind := _kind_of(mnemonic)):
        return None
    registers = list(_registers(operands))
    is_bfloat = mnemonic.startswith("bf") and kind == "fma"
    precision = "bfloat16" if is_bfloat else f"float{_working_register(mnemonic, registers).bits}"
    is_scalable = registers[-1].bank == "z"
    if not is_scalable and registers[0].bank == "scalar" and not _REDUCTION.fullmatch(mnemonic):
        return Work(kind, precision, "scalar", 1)
    bits = scalable_bits if is_scalable else max(register.bits * register.elements for register in registers)
    return Work(
        kind, precision, str(bits), _lanes(mnemonic, registers, bits), bool(re.search(r", p\d", operands))
    )
