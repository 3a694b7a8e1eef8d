"""Finds the header and the separator in the first lines of a file."""

import csv
from collections.abc import Sequence
from contextlib import suppress
from difflib import get_close_matches
from itertools import islice
from typing import NamedTuple

from spark_nb.app.io.formats.csv.options import CsvOptions
from spark_nb.app.io.formats.csv.records import read_records
from spark_nb.core.columns.schema import advise_on_absent
from spark_nb.errors import InputError

HEAD_LINES = 60
_LOWEST_HEADER = 30  # the lines below it show which separator fits
_SEPARATORS = "\t;|,"  # where two fit equally, the one that is rarer in ordinary text is meant


class Layout(NamedTuple):
    start: int  # how many lines come before the rows
    sep: str
    names: list[str]
    header: list[str]  # as the file spells it, which the option `columns` may replace


class _Split(NamedTuple):
    """One way to read the record that starts at a line."""

    start: int
    end: int
    sep: str
    cells: list[str]

    @property
    def names(self) -> set[str]:
        return {cell.casefold() or f"_c{index}" for index, cell in enumerate(self.cells)}


def find_layout(
    head: list[str], dialect: CsvOptions, needed: Sequence[str], likely: Sequence[str], name: str, skipped: int
) -> Layout:
    """The header is the first record with all the `needed` names, and with as many of the `likely` ones as any has.

    `head` starts with a line that is not blank, after the first `skipped` lines of the file `name`.
    """
    starts = [at for at, line in enumerate(head[:_LOWEST_HEADER]) if line.strip()]
    splits = [split for at in starts for split in _splits(head, at, dialect)]

    def choose(candidates: list[_Split], width: int = 0) -> _Split:
        first = [split for split in candidates if split.start == candidates[0].start]
        return max(first, key=lambda s: (len(s.cells) == width, _agreeing_rows(head, s, dialect), len(s.cells)))

    if dialect.columns or dialect.header == "false":
        names = [column.strip() for column in dialect.columns.split(",")] if dialect.columns else []
        first, has_header = choose(splits, len(names)), dialect.header == "true"
        names = names or [""] * len(first.cells)
        return Layout(first.end if has_header else first.start, first.sep, names, first.cells if has_header else names)
    required, hoped = ({column.casefold() for column in columns} for columns in (needed, likely))
    scores = [(len(required & split.names), len(hoped & split.names)) for split in splits]
    most = max(scores)
    best = [split for split, score in zip(splits, scores, strict=True) if score == most]
    if required <= (header := choose(best)).names:
        return Layout(header.end, header.sep, header.cells, header.cells)
    if not required & header.names:  # nothing marks the header, but a title has fewer cells
        header = max((choose([s for s in splits if s.start == at]) for at in starts[:2]), key=lambda s: len(s.cells))
    raise _no_such_column(header, needed, header.start > starts[0], skipped, name)


def _splits(head: list[str], start: int, dialect: CsvOptions) -> list[_Split]:
    """One for each separator that divides the record. A single column has no separator to find."""
    found = []
    for sep in dialect.sep or _SEPARATORS:
        reader = read_records(head[start:], sep, dialect)
        try:
            cells, lines, sound = next(reader), reader.line_num, True
        except csv.Error:  # a title may hold any quotes
            cells, lines, sound = head[start].split(sep), 1, False
        found.append((sound, _Split(start, start + lines, sep, [c.strip().replace("\r\n", "\n") for c in cells])))
    readable = [split for sound, split in found if sound] or [split for _, split in found]
    return [split for split in readable if len(split.cells) > 1] or readable[-1:]


def _agreeing_rows(head: list[str], split: _Split, dialect: CsvOptions) -> int:
    count = 0
    with suppress(csv.Error):
        for row in islice(read_records(head[split.end :], split.sep, dialect), _LOWEST_HEADER):
            count += len(row) == len(split.cells)
    return count


def _no_such_column(header: _Split, needed: Sequence[str], titled: bool, skipped: int, name: str) -> InputError:
    """Naming the columns by hand is advised only where the line is no header, as it would then become a row."""
    absent = next(column for column in needed if column.casefold() not in header.names)
    advice = advise_on_absent(absent, [cell[:60] for cell in header.cells])
    if not any(get_close_matches(column.casefold(), header.names, cutoff=0.8) for column in needed):
        title = f"--read-option skip-rows={skipped + header.start} and " * titled
        advice += f" (if the file has no header, pass {title}--read-option columns=A,B,... with its "
        advice += f"{len(header.cells)} names; for another separator, pass --read-option sep=X)"
    return InputError(f"line {skipped + header.start + 1} of {name} names no column {absent!r}; {advice}")
