"""Reading code out of a 64-bit ELF file."""

import struct
from array import array

_EXECUTABLE = 4


def instructions_of(library):
    """The distinct words of an ELF file's executable sections."""
    image, words = library.read_bytes(), set()
    (table,), (size, count) = struct.unpack_from("<Q", image, 0x28), struct.unpack_from("<HH", image, 0x3A)
    for header in range(table, table + size * count, size):
        flags, _, offset, length = struct.unpack_from("<4Q", image, header + 8)
        if flags & _EXECUTABLE:
            words.update(array("I", image[offset : offset + length]))
    return words
