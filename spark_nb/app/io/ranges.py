"""The values that a range such as 2026-03-01..2026-03-07 stands for. Both ends are included."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from spark_nb.errors import InputError

MAX_SLICES = 5_000
_RANGE = re.compile(r"\s*(-?\d[\d:T -]*?)?\s*\.\.\s*(-?\d[\d:T -]*?)?\s*")


class _Scale(NamedTuple):
    """A way to write consecutive values."""

    pattern: str
    types: tuple[str, ...]  # of the columns that can hold them
    position: Callable[[str], int]
    text: Callable[[int], str]


def _day(text: str) -> int:
    return date(*map(int, text.split("-"))).toordinal()


def _month(text: str) -> int:
    first = date(int(text[:4]), int(text[4:].lstrip("-")), 1)
    return first.year * 12 + first.month - 1


_CALENDAR = (
    _Scale(r"\d{4}-\d\d?-\d\d?", ("date", "string"), _day, lambda n: date.fromordinal(n).isoformat()),
    _Scale(r"\d{4}-\d\d", ("string",), _month, lambda n: f"{n // 12:04}-{n % 12 + 1:02}"),
    _Scale(
        r"(19|20)\d{6}",
        ("number", "string"),
        lambda text: date.fromisoformat(text).toordinal(),
        lambda n: f"{date.fromordinal(n):%Y%m%d}",
    ),
)


def expand(column: str, text: str, column_type: str) -> list[str] | None:
    """The values of a range, or None for a single value. `column_type` is date, number, string or another name."""
    if not (ends := _RANGE.fullmatch(text)) or not any(ends.groups()):
        if ".." not in text or column_type == "string":
            return None
        raise _not_a_range(column, text)
    first, last = ends[1] or "", ends[2] or ""
    width = len(first) if re.fullmatch(r"0\d+", first) else 0
    whole_numbers = _Scale(r"-?\d+", ("number", "string"), int, lambda n: f"{n:0{width}}")
    for scale in (*_CALENDAR, whole_numbers):
        if column_type in scale.types and re.fullmatch(scale.pattern, first) and re.fullmatch(scale.pattern, last):
            with suppress(ValueError):
                start, stop = scale.position(first), scale.position(last) + 1
                break
    else:
        raise _not_a_range(column, text)
    if start >= stop:
        raise InputError(f"--partition {column}={text} ends before it starts; write the earlier value first")
    check_count(stop - start)
    return list(map(scale.text, range(start, stop)))


def check_count(slices: int) -> None:
    if slices > MAX_SLICES:
        raise InputError(f"--partition names {slices:,} slices, and the limit is {MAX_SLICES:,}; split the backfill")


def _not_a_range(column: str, text: str) -> InputError:
    return InputError(
        f"--partition {column}={text} is not a range of days, months or whole numbers that suits the column's type; "
        f"write one such as {column}=2026-03-01..2026-03-07, or repeat --partition for each value"
    )
