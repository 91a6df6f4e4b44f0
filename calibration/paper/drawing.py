"""A finished figure with its numbers and caption, and the files that it becomes."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from flopcal.calibration.paper.style import POINTS_PER_INCH, STRIPE, Page
from flopcal.errors import InputError
from flopcal.text import csv_text

#: Without dates and versions, the same data give the same bytes.
_METADATA: dict[str, dict[str, Any]] = {
    "pdf": {"CreationDate": None, "Creator": "flopcal", "Producer": None},
    "svg": {"Date": None, "Creator": "flopcal"},
    "png": {"Software": "flopcal"},
}
FORMATS = tuple(_METADATA)
_MEAN_CHARACTER_WIDTH = 0.46  # of the font size


@dataclass(frozen=True)
class Drawing:
    name: str
    figure: Figure
    data: pd.DataFrame  # what is plotted
    caption: str

    def picture(self, file_format: str) -> bytes:
        """Call within the page's context."""
        file = io.BytesIO()
        self.figure.savefig(file, format=file_format, metadata=_METADATA[file_format])
        return file.getvalue()

    def files(self, formats: Iterable[str], svg: bytes | None = None) -> dict[str, bytes]:
        """The pictures, the plotted numbers and the caption, by file name. An SVG at hand is reused."""
        cells = self.data.astype(object).where(self.data.notna(), None)
        texts = {
            "csv": csv_text(list(cells.columns), cells.itertuples(index=False)),
            "txt": self.caption + "\n",
        }
        contents = {suffix: text.encode(errors="replace") for suffix, text in texts.items()}
        contents |= {suffix: svg if svg and suffix == "svg" else self.picture(suffix) for suffix in formats}
        return {f"{self.name}.{suffix}": content for suffix, content in contents.items()}


def checked_formats(formats: Iterable[str]) -> tuple[str, ...]:
    chosen = tuple(dict.fromkeys(formats))
    if unknown := [name for name in chosen if name not in FORMATS]:
        raise InputError(f"unknown figure format {unknown[0]!r}; choose from {', '.join(FORMATS)}")
    return chosen


def settle(figure: Figure) -> Figure:
    """Lay the figure out for good, so that every format has the same layout and none pays for it again."""
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    figure.set_layout_engine(None)
    return figure


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))


def shortened(text: str, page: Page, share: float) -> str:
    """The text on one line, its middle left out if it would take more than this share of the width."""
    line = " ".join(text.split())
    room = share * page.width * POINTS_PER_INCH / (_MEAN_CHARACTER_WIDTH * page.font_size)
    half = int(room) // 2
    return line if len(line) <= room else f"{line[: half - 1]}…{line[-half:]}"


def named_rows(
    page: Page, labels: Sequence[str], spacing: float = 1, striped: bool = True
) -> tuple[Figure, Axes]:
    """A figure with one row for each label, the first on top; row i is at y = i."""
    figure = page.figure(page.lines(max(len(labels) * spacing, 3) + 3.6))
    axes = figure.subplots()
    axes.set_yticks(range(len(labels)), [shortened(label, page, 0.45) for label in labels])
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    if striped:
        corners = [[(0, y), (1, y), (1, y + 1), (0, y + 1)] for y in np.arange(-0.5, len(labels) - 1, 2)]
        stripes = PolyCollection(corners, facecolor=STRIPE, zorder=0, transform=axes.get_yaxis_transform())
        axes.add_collection(stripes, autolim=False)
    return figure, axes
