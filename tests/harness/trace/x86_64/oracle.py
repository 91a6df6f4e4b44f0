"""The floating-point work of an instruction, from iced-x86's mnemonics rather than from opcodes."""

import re

import iced_x86
from iced_x86 import EncodingKind

from flopcal.harness.rule import X87, Operation

UNCLASSED = {None: 1}
MNEMONICS = {value: name.lower() for name, value in vars(iced_x86.Mnemonic).items() if isinstance(value, int)}

_FORMATS = {"h": ("float16", 16), "s": ("float32", 32), "d": ("float64", 64)}
_STEMS = {
    "add": "h?add|h?sub|addsub",
    "mul": "mul",
    "div": "div",
    "sqrt": "sqrt",
    "fma": r"fn?m(add|sub|addsub|subadd)(\d{3})?",
    "minmax": "min|max|range",
    "compare": "cmp|u?comi",
    "round": "round|rndscale",
    "estimate": "(rcp|rsqrt)(14|28)?|exp2",
    "other": "scalef|getexp|getmant|fixupimm|reduce|fpclass|frcz",
}
_X87_MNEMONICS = {
    "add": "fi?(add|subr?)p?",
    "mul": "fi?mulp?",
    "div": "fi?divr?p?",
    "sqrt": "fsqrt",
    "compare": "f[iu]?comi?p?p?|ftst",
    "convert": "fild|fistt?p?|fbld|fbstp",
    "round": "frndint",
    "other": "fxam|fxtract|fprem1?|fscale",
}
_OF_UNKNOWN_SIZE = (
    "f2xm1|fyl2x(p1)?|fpa?tan|fsin|fcos|fsincos"  # x87
    "|tdp(bf|fp)16ps|tcmm..fp16ps|v4fn?madd[ps]s"  # AMX, Xeon Phi
    "|pf.*|pi2f.|pmulhrw|pswapd|pavgusb"  # 3DNow!
)
_ELEMENTS = {
    "ph": ("float16", 16), "phx": ("float16", 16), "sh": ("float16", 16), "bf16": ("bfloat16", 16),
    "ps": ("float32", 32), "psx": ("float32", 32), "ss": ("float32", 32),
    "pd": ("float64", 64), "sd": ("float64", 64),
    "w": (None, 16), "dq": (None, 32), "pi": (None, 64), "si": (None, 32), "qq": (None, 64),
}  # fmt: skip
_CONVERSION = re.compile(r"v(?:bcst|cvtt?)(?:ne[2eo]??)?u?({0})2u?({0})".format("|".join(_ELEMENTS)))


def work_of(instruction):
    """Lanes by Operation; UNCLASSED for work that has no fixed size."""
    mnemonic = MNEMONICS[instruction.mnemonic]
    if re.fullmatch(_OF_UNKNOWN_SIZE, mnemonic):
        return UNCLASSED
    for kind, pattern in _X87_MNEMONICS.items():
        if re.fullmatch(pattern, mnemonic):
            return {Operation(kind, "float80", X87): 1}
    bits = _vector_bits(instruction)
    if instruction.is_string_instruction:  # cmpsd is two instructions
        return {}
    if "cvt" in mnemonic or "bcst" in mnemonic:
        return _conversion(mnemonic, bits)
    return _compound(mnemonic, bits) or _plain(mnemonic, bits)


def _vector_bits(instruction):
    form = instruction.op_code()
    return 128 if form.encoding == EncodingKind.LEGACY else 128 << form.l


def _shape(is_scalar, bits, lane_bits):
    return ("scalar", 1) if is_scalar else (str(bits), bits // lane_bits)


def _plain(mnemonic, bits):
    for kind, stem in _STEMS.items():
        if re.fullmatch(f"v?({stem})[sp][hsd]", mnemonic):
            precision, lane_bits = _FORMATS[mnemonic[-1]]
            width, lanes = _shape(mnemonic[-2] == "s", bits, lane_bits)
            return {Operation(kind, precision, width): lanes}
    return {}


def _compound(mnemonic, bits):
    if re.fullmatch("v?dpp[sd]", mnemonic):
        precision, lane_bits = _FORMATS[mnemonic[-1]]
        sums, terms = bits // 128, 128 // lane_bits
        lanes = {"mul": sums * terms, "add": sums * (terms - 1)}
        return {Operation(kind, precision, str(bits)): count for kind, count in lanes.items()}
    if mnemonic == "vdpbf16ps":
        return {Operation("fma", "bfloat16", str(bits)): bits // 16}
    if match := re.fullmatch("vfc?(madd|mul)c([sp])h", mnemonic):
        width, numbers = _shape(match[2] == "s", bits, 32)
        each = {"fma": 4} if match[1] == "madd" else {"mul": 2, "fma": 2}
        return {Operation(kind, "float16", width): count * numbers for kind, count in each.items()}
    return {}


def _conversion(mnemonic, bits):
    source, result = _CONVERSION.fullmatch(mnemonic if mnemonic[0] == "v" else f"v{mnemonic}").groups()
    (source_precision, source_bits), (result_precision, result_bits) = _ELEMENTS[source], _ELEMENTS[result]
    lane_bits = result_bits if mnemonic.startswith("vcvtne2") else max(source_bits, result_bits)
    width, lanes = _shape(source[0] == "s" and "bcst" not in mnemonic, bits, lane_bits)
    return {Operation("convert", source_precision or result_precision, width): lanes}
