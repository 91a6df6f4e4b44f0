import csv
import io

import pytest

from flopcal.text import csv_line, from_csv_cell, terminal_table


def test_table_aligns_numbers_right_and_keeps_markup_as_text():
    lines = terminal_table(["op", "flops"], [["[bold]a", 1234567], ["b\x1b[2J", None]]).splitlines()
    assert lines[2].split() == ["[bold]a", "1,234,567"]
    assert lines[3].split() == ["b\\x1b[2J", "-"]
    assert len(lines[2]) == len(lines[3])


@pytest.mark.parametrize("text", ["=1+1", "-x", "@a", "'=b", "'plain", 'a,"b"\nc', "a\rb", "\tx", "é"])
def test_csv_text_survives_and_never_starts_a_formula(text):
    [[cell, number]] = csv.reader(io.StringIO(csv_line([text, -3]), newline=""))
    assert not cell.startswith(("=", "+", "-", "@", "\t"))
    assert from_csv_cell(cell) == text
    assert number == "-3"
