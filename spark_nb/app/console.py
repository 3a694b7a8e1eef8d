"""What a person sees: live progress and tables at a terminal, and plain lines under a scheduler."""

import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any, TextIO

from spark_nb.core.inspection.wording import printable as printable
from spark_nb.core.model.metadata import ModelWarning

_SKIPPED = {
    "rows_without_label": "rows without a label",
    "rows_with_zero_weight": "rows of weight 0",
    "rows_with_unknown_label": "rows whose label the model lacks",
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


def fields(pairs: Mapping[str, object]) -> None:
    width = max(map(len, pairs))
    for name, value in pairs.items():
        print(f"{name:<{width}}  {_cell(value)}")


def table(header: Sequence[str], rows: Sequence[Sequence[object]], most: int = 20) -> None:
    cells = [list(map(_cell, row)) for row in rows[:most]]
    print()
    if _drawn(sys.stdout):
        from rich import box
        from rich.console import Console
        from rich.table import Column, Table

        columns = [
            Column(name, justify="left" if rows and isinstance(rows[0][index], str) else "right", overflow="fold")
            for index, name in enumerate(header)
        ]
        drawn = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for row in cells:
            drawn.add_row(*row)
        Console(markup=False, emoji=False, highlight=False).print(drawn)
    else:
        widths = [max(map(len, column)) for column in zip(header, *cells, strict=True)]
        for line in (header, *cells):
            print("  ".join(map(str.ljust, line, widths)).rstrip())
    if len(rows) > most:
        print(f"... and {len(rows) - most:,} more; --report has them all")


def skipped(facts: Mapping[str, Any]) -> dict[str, int]:
    """The counts of a report that deserve a line in the summary."""
    counts = {words: facts.get(key, 0) for key, words in _SKIPPED.items()}
    return {words: sum(n.values()) if isinstance(n, dict) else n for words, n in counts.items() if n}


def _drawn(stream: TextIO) -> bool:
    """A job that is shipped as the zip may lack rich."""
    return stream.isatty() and bool(find_spec("rich"))


def _cell(value: object) -> str:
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
