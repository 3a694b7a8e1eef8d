"""The cells of a numeric column as doubles."""

import re
from collections.abc import Callable
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from spark_nb.app.io.formats.csv.options import CsvOptions
from spark_nb.errors import InputError

_NOTATIONS = [(".", ""), (",", ""), (".", ","), (",", "."), (".", " "), (",", " "), (".", "'")]  # decimal, thousands
_MAY_MEAN_MISSING = re.compile(r"#.*|(?!(?:yes|no|[yntf]|[$€£%])$)\D+", re.IGNORECASE)  # #DIV/0! is a spreadsheet's
_BOOLEANS = (r"(?i)^true$", "1"), (r"(?i)^false$", "0")


def read_numbers(texts: pa.Array, dialect: CsvOptions, column: str, line_of: Callable[[int], str]) -> pa.Array:
    """`line_of` names the line of a row."""
    if (numbers := _parse(texts, dialect.decimal, dialect.thousands)) is not None:
        return numbers
    low, high = 0, len(texts)
    while high - low > 1:  # the first cell that is no number lies in [low, high)
        middle = (low + high) // 2
        sound = _parse(texts[low:middle], dialect.decimal, dialect.thousands) is not None
        low, high = (middle, high) if sound else (low, middle)
    text = texts[low].as_py()
    raise InputError(f"{line_of(low)} has {text[:40]!r} in the numeric column {column!r}; {_advise(text, texts)}")


def _parse(texts: pa.Array, decimal: str, thousands: str) -> pa.Array | None:
    if thousands:  # it counts only between groups of three digits, so that 1,5 is never 15
        mark = {" ": "[ \u00a0\u202f]", "'": "['’]"}.get(thousands, re.escape(thousands))
        grouped = pc.match_substring_regex(texts, rf"^[-+−]?[1-9]\d{{0,2}}({mark}\d{{3}})+([{decimal}]\d*)?$")
        texts = pc.if_else(grouped, pc.replace_substring_regex(texts, mark, ""), texts)
    if decimal == ",":  # a point is then no part of a number
        texts = pc.replace_substring(pc.replace_substring(texts, ".", "?"), ",", ".")
    with suppress(pa.ArrowInvalid):
        return texts.cast(pa.float64())
    for pattern, number in (*_BOOLEANS, ("−", "-")):
        texts = pc.replace_substring_regex(texts, pattern, number)
    with suppress(pa.ArrowInvalid):
        return texts.cast(pa.float64())
    return None


def _advise(text: str, texts: pa.Array) -> str:
    """Only a notation that reads every number of the column is offered, and where two do, both are."""
    if _MAY_MEAN_MISSING.fullmatch(text):
        return f"correct the line, or if that means a missing value, pass --read-option null-value={text[:40]}"
    with_digits = texts.filter(pc.match_substring_regex(texts, r"\d"))
    readings: dict[float, str] = {}
    for decimal, thousands in _NOTATIONS:
        if _parse(with_digits, decimal, thousands) is not None and (
            one := _parse(pa.array([text]), decimal, thousands)
        ):
            options = ["decimal=,"] * (decimal == ",")
            options += [f"thousands={thousands.replace(' ', 'space')}"] * bool(thousands)
            readings.setdefault(one[0].as_py(), " ".join(f"--read-option {option}" for option in options))
    ways = (
        f"if it means {number:.15g}, " + (f"pass {options}" if options else "drop the options decimal and thousands")
        for number, options in readings.items()
    )
    return "; ".join(ways) or "write plain numbers in one notation, with no unit and no thousands separator"
