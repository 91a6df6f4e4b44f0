"""The aarch64 side of the trace counter."""

from capstone import CS_ARCH_ARM64, CS_MODE_ARM, Cs

_INSTRUCTION_BYTES = 4


def name_instruction(code: bytes) -> str:
    """The mnemonic of the instruction that `code` starts with, or its word if it is too new to have one."""
    word = code[:_INSTRUCTION_BYTES]
    for _, _, mnemonic, _ in Cs(CS_ARCH_ARM64, CS_MODE_ARM).disasm_lite(word, 0):
        return str(mnemonic)
    return f"{int.from_bytes(word, 'little'):#010x}"
