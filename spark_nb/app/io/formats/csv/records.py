"""Lines of text to records, by Python's strict CSV reader."""

import csv
import re
from collections.abc import Iterable, Iterator
from typing import Any

from spark_nb.app.io.formats.csv.options import CsvOptions

_LONGEST_CELL = 1 << 28


def read_records(lines: Iterable[str], sep: str, dialect: CsvOptions) -> Any:
    """A `csv.reader`, whose `line_num` counts these lines."""
    csv.field_size_limit(_LONGEST_CELL)
    quote = dialect.quote
    if quote and dialect.escape not in ("", quote):
        lines = _unescape(lines, sep, quote, dialect.escape)
    if quote:  # RFC 4180 has no room for spaces after a closing quote, but people type them
        q, s = re.escape(quote), re.escape(sep)
        closing = re.compile(rf"(?<=[^{q}{s}\s])({q}(?:{q}{q})*) +(?={s}|\r?$)")
        lines = (closing.sub(r"\1", line) if f"{quote} " in line and sep != " " else line for line in lines)
    return csv.reader(
        lines, delimiter=sep, quotechar=quote or None, quoting=csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE,
        skipinitialspace=sep != " ", strict=True,
    )  # fmt: skip


def _unescape(lines: Iterable[str], sep: str, quote: str, escape: str) -> Iterator[str]:
    """Spark's quoting as RFC 4180's. Spark escapes only a quote or the escape itself, and only inside quotes."""
    q, s, e = map(re.escape, (quote, sep, escape))
    cell = re.compile(rf"((?:^|(?<={s})) *{q})((?:[^{q}{e}]+|{e}.?|{q}{q})*+)({q}?)", re.DOTALL)
    escaped, meanings = re.compile(rf"{e}[{q}{e}]"), {escape + quote: 2 * quote, 2 * escape: escape}
    inside = False  # whether the line starts within a quoted cell

    def translate(found: re.Match[str]) -> str:
        nonlocal inside
        opening, body, closing = found.groups()
        inside = not closing
        return opening + escaped.sub(lambda pair: meanings[pair[0]], body) + closing

    for line in lines:
        if inside:
            yield cell.sub(translate, quote + line)[1:]
        else:
            yield cell.sub(translate, line) if quote in line else line
