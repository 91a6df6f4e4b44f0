"""Plain-text output that several parts share. This module imports nothing of ours."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

MISSING = "-"
_NUMERIC = re.compile(r"<?[-+]?\d[\d.,e+-]*\s?[%×A-Za-z]{0,5}|-")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def terminal_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Lay out a table, never cutting a cell. Columns of numbers align right, and None is a dash."""
    from rich.cells import cell_len  # rich's own Table takes over a millisecond a row

    lines = [[_cell(value) for value in row] for row in (header, *rows)]
    columns = []
    for cells in zip(*lines, strict=True):
        width = max(map(cell_len, cells))
        numeric = all(_NUMERIC.fullmatch(cell) for cell in cells[1:] if cell)
        gaps = ((cell, " " * (width - cell_len(cell))) for cell in cells)
        columns.append([gap + cell if numeric else cell + gap for cell, gap in gaps])
    head, *body = ["  ".join(cells) for cells in zip(*columns, strict=True)] or [""]
    return "\n".join(line.rstrip() for line in (head, "─" * cell_len(head), *body))


def csv_line(row: Iterable[object]) -> str:
    """One CSV line, with its line end, in which no text can run as a spreadsheet formula."""
    line = io.StringIO()
    csv.writer(line, lineterminator="\r\n").writerow(map(_inert, row))  # with this end, a lone CR is quoted
    return line.getvalue().removesuffix("\r\n") + "\n"


def csv_text(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    return csv_line(header) + "".join(map(csv_line, rows))


def from_csv_cell(cell: str) -> str:
    """The text that `csv_line` was given."""
    return cell[1:] if cell.startswith("'") and _needs_guard(cell) else cell


def _needs_guard(text: str) -> bool:
    return text.lstrip("'").startswith(_FORMULA_STARTS)


def _inert(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _needs_guard(value) else value


def _cell(value: object) -> str:
    if value is None:
        return MISSING
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], str(value))
