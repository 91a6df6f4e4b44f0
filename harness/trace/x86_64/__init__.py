"""The x86-64 side of the trace counter."""

from iced_x86 import Decoder, Formatter, FormatterSyntax


def name_instruction(code: bytes) -> str:
    """The mnemonic of the instruction that `code` starts with, or its bytes if it is too new to have one."""
    instruction = Decoder(64, code).decode()
    if instruction.is_invalid:
        return code.rstrip(b"\0").hex(" ")
    return str(Formatter(FormatterSyntax.INTEL).format_mnemonic(instruction))
