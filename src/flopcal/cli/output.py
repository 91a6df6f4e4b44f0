"""What the commands print: results on stdout, progress and notices on stderr."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import TextIO

from flopcal.text import terminal_table

DONE = 0
CHECK_FAILED = 1
BAD_INPUT = 2


def notice(text: str) -> None:
    print(text, file=sys.stderr)


def print_json(data: object, file: TextIO | None = None) -> None:
    print(json.dumps(data, indent=2, allow_nan=False), file=file)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], file: TextIO | None = None) -> None:
    print(terminal_table(header, rows), file=file)
