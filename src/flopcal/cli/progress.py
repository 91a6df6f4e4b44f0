"""Progress on stderr: a bar on a terminal, and a few plain lines in a batch job's log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from flopcal.cli.output import notice

_REDRAW_SECONDS = 0.1
_LINE_SECONDS = 10


@contextmanager
def show_progress() -> Iterator[Callable[[str, int, int], None]]:
    """Gives a function to call with the stage, how much of it is done, and how much there is."""
    if not sys.stderr.isatty():
        yield _now_and_then(_line, _LINE_SECONDS)
        return
    columns = ("{task.description:<12}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    # No drawing thread and no redirection, since workers are forked while the bar is up.
    bar = Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    task = bar.add_task("starting")

    def draw(stage: str, done: int, total: int) -> None:
        bar.update(task, description=stage, completed=min(done, total - 0.01), total=total, refresh=True)

    with bar:
        yield _now_and_then(draw, _REDRAW_SECONDS)


def _line(stage: str, done: int, total: int) -> None:
    notice(f"{stage} {done}/{total}" if total > 1 else stage)


def _now_and_then(show: Callable[[str, int, int], None], seconds: float) -> Callable[[str, int, int], None]:
    shown_stage, shown_at = "", 0.0

    def update(stage: str, done: int, total: int) -> None:
        nonlocal shown_stage, shown_at
        if stage != shown_stage or time.monotonic() - shown_at >= seconds:
            shown_stage, shown_at = stage, time.monotonic()
            show(stage, done, total)

    return update
