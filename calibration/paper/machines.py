"""The figure and the table of several machines side by side."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from flopcal.calibration.diff import Difference
from flopcal.calibration.paper.constants import RANGE_NOTE, constants_side_by_side
from flopcal.calibration.paper.drawing import Drawing, checked_formats, sentences
from flopcal.calibration.paper.files import write_files
from flopcal.calibration.paper.selection import ROWS_PER_PAGE, Selection, by_precision, leading
from flopcal.calibration.paper.style import Page
from flopcal.calibration.paper.tables import Sheet, number
from flopcal.errors import InputError

MOST_MACHINES = 8
_OTHER_SIZES = "*"
_EARLIER = re.compile(r"figures/machines(-\d+)?\.(pdf|svg|png|csv|txt)|tables/machines(-\d+)?\.tex")


def write_machines(
    difference: Difference, out: Path, selection: Selection, page: Page, formats: Iterable[str]
) -> list[Path]:
    """Write figures/machines.* and tables/machines.tex into `out`, and return the files."""
    wanted = checked_formats(formats)
    files: dict[str, bytes] = {}
    with page.context():
        for drawing, sheet in machines(difference, selection, page):
            files |= {f"figures/{name}": content for name, content in drawing.files(wanted).items()}
            files[f"tables/{drawing.name}.tex"] = sheet.latex().encode()
    return write_files(out, files, _EARLIER)


def machines(difference: Difference, selection: Selection, page: Page) -> Iterator[tuple[Drawing, Sheet]]:
    """Call within the page's context."""
    count = len(difference.names)
    if count > MOST_MACHINES:
        raise InputError(f"a figure can tell {MOST_MACHINES} machines apart, not {count}")
    shared = difference.shared[
        ~difference.shared["per_element"] & (difference.shared["difference"] < float("inf"))
    ]
    if shared.empty:
        raise InputError("the results have no constant in common, so there is nothing to draw")
    precision, ops = by_precision(shared)[0]
    names = dict(
        zip(ops["label"], ops["label"].where(ops["same_sizes"], ops["label"] + _OTHER_SIZES), strict=True)
    )
    ops = ops.assign(label=ops["label"].map(names))
    constants = [rows[rows["precision"] == precision] for rows in difference.constants]
    constants = [rows.assign(label=rows["label"].map(names))[rows["constant"] > 0] for rows in constants]
    titles = _titles(difference)
    for shown in leading(
        list(ops["label"]), selection, "that differ most", most=min(ROWS_PER_PAGE, 60 // count)
    ):
        caption = sentences(
            f"Correction constants of {count} machines in {precision} precision, those furthest apart first.",
            RANGE_NOTE,
            shown.note,
            "" if shown.rows(ops)["same_sizes"].all() else f"{_OTHER_SIZES} marks unlike ranges of sizes.",
            *_differences(difference),
        )
        series = [(title, shown.rows(rows)) for title, rows in zip(titles, constants, strict=True)]
        drawing = constants_side_by_side(f"machines{shown.suffix}", shown.labels, series, page, caption)
        cells = [
            [label, *(number(value, 3) for value in values)]
            for label, values in zip(shown.labels, difference.values(shown.rows(ops)), strict=True)
        ]
        yield drawing, Sheet(["Operation", *(title.replace(" (", "\n(") for title in titles)], cells)


def _titles(difference: Difference) -> list[str]:
    """A figure can travel without its caption, so its legend names what is unlike."""
    titles = []
    for place, name in enumerate(difference.names):
        unlike = [
            f"rule {values.index(values[place]) + 1}" if setting == "rule" else values[place]
            for setting, values in difference.unlike.items()
        ]
        titles.append(f"{name} ({', '.join(unlike)})" if unlike else name)
    return titles


def _differences(difference: Difference) -> Iterator[str]:
    if difference.unlike:
        yield f"The results differ in {' and '.join(difference.unlike)}: their constants are unlike."
    if facts := difference.unlike | difference.facts:
        for place, name in enumerate(difference.names):
            yield f"{name}: {'; '.join(f'{fact} {values[place]}' for fact, values in facts.items())}."
