"""What a person sees: live progress and tables at a terminal, and plain lines under a scheduler."""

import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import zip_longest
from shutil import get_terminal_size
from textwrap import wrap
from typing import Any, TextIO

from spark_nb.core.inspection.wording import printable as printable
from spark_nb.core.model.metadata import ModelWarning

_SKIPPED = {
    "rows_without_label": "rows without a label",
    "rows_with_zero_weight": "rows of weight 0",
    "rows_with_unknown_label": "rows whose label the model lacks",
    "rows_below_min_confidence": "rows below the minimum confidence",
    "missing_cells": "missing cells",
    "unseen_terms": "unseen terms",
    "unseen_categories": "unseen categories",
    "invalid_utf8_rows": "rows with invalid UTF-8",
}


def log(message: str) -> None:
    stamp = "" if sys.stderr.isatty() else time.strftime("%Y-%m-%d %H:%M:%S spark-nb ")
    print(stamp + printable(message), file=sys.stderr, flush=True)


@contextmanager
def warnings_logged() -> Iterator[None]:
    """Print each of the package's own warnings once, as a log line."""
    seen: set[str] = set()
    usual = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *origin: Any, **more: Any) -> None:
        if not issubclass(category, ModelWarning):
            usual(message, category, *origin, **more)
        elif str(message) not in seen:
            seen.add(str(message))
            log(f"warning: {message}")

    with warnings.catch_warnings(action="always", category=ModelWarning):
        warnings.showwarning = show
        # Its advice is of no use here: the tests run on pandas 3, and pandas 2 has no build for Python 3.15.
        warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas", FutureWarning)
        yield


@contextmanager
def step(title: str, tasks: Callable[[], tuple[int, int]]) -> Iterator[None]:
    """Show that some work is under way. `tasks` gives how many of Spark's are done, and out of how many."""
    started = time.monotonic()
    if not _drawn(sys.stderr):
        log(title)
        with _every(30, lambda: log("{}: {} of {} tasks done".format(title, *tasks()))):
            yield
        log(f"{title}: done in {time.monotonic() - started:.1f} s")
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        bar = progress.add_task(printable(title), total=None)

        def refresh() -> None:
            done, total = tasks()
            if total:
                progress.update(bar, completed=min(done, 0.99 * total), total=total)

        with _every(0.3, refresh):
            yield


def fields(pairs: Mapping[str, object], fit: bool = False) -> None:
    """A name and a value on each line. At a terminal, or with `fit`, long values wrap between words."""
    names = list(map(printable, pairs))
    width = max(map(len, names))
    room = max(20, get_terminal_size().columns - width - 2) if fit or sys.stdout.isatty() else sys.maxsize
    for name, value in zip(names, map(_cell, pairs.values()), strict=True):
        lines = [value] if len(value) <= room else wrap(value, room, break_long_words=fit, break_on_hyphens=False)
        print(f"{name:<{width}}  " + f"\n{'':<{width}}  ".join(lines))


def table(header: Sequence[str], rows: Sequence[Sequence[object]], most: int = 20, fit: bool = False) -> None:
    """At a terminal, or with `fit`, cells wrap so that the table is no wider than the screen."""
    header, cells = list(map(printable, header)), [list(map(_cell, row)) for row in rows[:most]]
    print()
    if _drawn(sys.stdout):
        from rich import box
        from rich.console import Console
        from rich.table import Column, Table

        numeric = [any(isinstance(row[index], int | float) for row in rows) for index in range(len(header))]
        columns = [
            Column(name, justify="right" if number else "left", overflow="fold")
            for name, number in zip(header, numeric, strict=True)
        ]
        drawn = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for row in cells:
            drawn.add_row(*row)
        Console(markup=False, emoji=False, highlight=False).print(drawn)
    else:
        _print_plain([header, *cells], get_terminal_size().columns if fit else sys.maxsize)
    if len(rows) > most:
        print(f"... and {len(rows) - most:,} more; --report has them all")


def _print_plain(rows: Sequence[Sequence[str]], room: int) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    while sum(widths) + 2 * (len(widths) - 1) > room and max(widths) > 8:
        widths[widths.index(max(widths))] -= 1
    for row in rows:
        cells = (
            [text] if len(text) <= n else wrap(text, n, break_on_hyphens=False)
            for text, n in zip(row, widths, strict=True)
        )
        for line in zip_longest(*cells, fillvalue=""):
            print("  ".join(map(str.ljust, line, widths)).rstrip())


def skipped(facts: Mapping[str, Any]) -> dict[str, int]:
    """The counts of a report that deserve a line in the summary."""
    counts = {words: facts.get(key, 0) for key, words in _SKIPPED.items()}
    return {words: sum(n.values()) if isinstance(n, dict) else n for words, n in counts.items() if n}


def _drawn(stream: TextIO) -> bool:
    """A job that is shipped as the zip may lack rich."""
    return stream.isatty() and bool(find_spec("rich"))


def _cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.4f}"
    return f"{value:,}" if type(value) is int else printable(value)


@contextmanager
def _every(seconds: float, action: Callable[[], None]) -> Iterator[None]:
    stop = threading.Event()

    def repeat() -> None:
        while not stop.wait(seconds):
            action()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
