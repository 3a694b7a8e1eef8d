"""One CSV or TSV file to Arrow batches. It runs on the executors.

Spark's own reader replaces bad bytes, lets an open quote swallow rows, and cannot name a line. Python's is strict.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from spark_nb.app.io.formats import CODECS
from spark_nb.app.io.formats.csv_options import CsvOptions
from spark_nb.core.columns.schema import DERIVED, MENTIONED, is_numeric
from spark_nb.errors import InputError, nearest

_HEAD_LINES = 30  # how far down a header may stand
_BATCH_ROWS, _BATCH_CHARACTERS = 10_000, 1 << 24
_LONGEST_CELL = 1 << 28


class CsvFile:
    def __init__(self, source: str | bytes, name: str, dialect: CsvOptions, roles: Mapping[str, str]) -> None:
        """`source` is a local path or the file's bytes. `roles` has the columns that must be there."""
        csv.field_size_limit(_LONGEST_CELL)
        roles = {column: role for column, role in roles.items() if role not in (DERIVED, MENTIONED)}
        self._name, self._dialect, self._roles = name, dialect, {key.casefold(): role for key, role in roles.items()}
        stream = pa.input_stream(
            source if isinstance(source, str) else pa.py_buffer(source), CODECS.get(name.rpartition(".")[2].lower())
        )
        lines = self._checked(io.TextIOWrapper(stream, dialect.encoding, "surrogateescape", newline=""))
        self._skipped = int(dialect.skip_rows)
        head = list(islice(lines, self._skipped, self._skipped + _HEAD_LINES))
        head += [] if any(map(str.strip, head)) else [next((line for line in lines if line.strip()), "")]
        self.empty = not any(map(str.strip, head))
        start, self._sep, self._header = (0, ",", []) if self.empty else self._layout(head, list(roles))
        self._skipped += start
        self._lines = chain(head[start:], lines)
        self.names = [name or f"_c{index}" for index, name in enumerate(self._header)]
        if twice := [name for name, count in Counter(map(str.casefold, self.names)).items() if count > 1]:
            raise InputError(
                f"{name} has two columns named {twice[0]!r}; "
                "rename them with --read-option header=true and --read-option columns=A,B,..."
            )

    def numeric(self, name: str) -> bool:
        return is_numeric(self._roles.get(name.casefold()))

    def batches(self, names: Sequence[str]) -> Iterator[list[pa.Array]]:
        """These columns, which are those of the input's first file."""
        indices = {name.casefold(): index for index, name in enumerate(self.names)}
        if not self.empty and (odd := indices.keys() ^ {name.casefold() for name in names}):
            raise InputError(f"{self._name} and the input's first file differ in column {min(odd)!r}; read them apart")
        for lines, rows in self._rows():
            cells = list(zip(*rows, strict=True))
            yield [self._column(cells[indices[name.casefold()]], name, lines) for name in names]

    def _checked(self, text: io.TextIOWrapper) -> Iterator[str]:
        number = 0
        try:
            for line in text:
                number += 1
                if not line.isascii():
                    line.encode()  # fails on what decoding could not read
                yield line.removeprefix("\ufeff")  # joined files have one wherever a file began
        except UnicodeError:
            raise InputError(
                f"line {max(number, 1)} of {self._name} is not in the encoding {self._dialect.encoding}; "
                "name the right one, such as --read-option encoding=windows-1252"
            ) from None
        except OSError as error:
            raise InputError(f"cannot read {self._name} past line {number}: {error}; check the file") from None

    def _reader(self, lines: Iterator[str] | list[str], sep: str) -> Any:
        quote, escape = self._dialect.quote, self._dialect.escape
        if quote:  # RFC 4180 has no room for spaces after a closing quote, but people type them
            q, s = re.escape(quote), re.escape(sep)
            closing = re.compile(rf"(?<=[^{q}{s}\s{re.escape(escape)}])({q}(?:{q}{q})*) +(?={s}|\r?$)")
            lines = (closing.sub(r"\1", line) if f"{quote} " in line else line for line in lines)
        return csv.reader(
            lines, delimiter=sep, quotechar=quote or None, quoting=csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE,
            escapechar=escape if escape not in ("", quote) else None, skipinitialspace=sep != " ", strict=True,
        )  # fmt: skip

    def _split(self, line: str) -> tuple[str, list[str]]:
        sep = self._dialect.sep or ","  # one column has no separator to find
        with suppress(csv.Error):
            sep = self._dialect.sep or csv.Sniffer().sniff(line, ",;\t|").delimiter
        with suppress(csv.Error):
            return sep, [cell.strip() for cell in next(self._reader([line], sep))]
        return sep, line.split(sep)

    def _layout(self, head: list[str], wanted: list[str]) -> tuple[int, str, list[str]]:
        """Where the rows start, the separator, and the header. That is the first line with all wanted names."""
        dialect, filled = self._dialect, [(at, *self._split(line)) for at, line in enumerate(head) if line.strip()]
        at, sep, cells = filled[0]
        if dialect.columns or dialect.header == "false":
            names = [name.strip() for name in dialect.columns.split(",")] if dialect.columns else [""] * len(cells)
            return at + (dialect.header == "true"), sep, names
        for at, sep, cells in filled:
            if self._roles.keys() <= {cell.casefold() or f"_c{index}" for index, cell in enumerate(cells)}:
                return at + 1, sep, cells
        at, _, cells = max(filled[:2], key=lambda line: len(line[2]))
        absent = next(name for name in wanted if name.casefold() not in map(str.casefold, cells))
        title = f"--read-option skip-rows={self._skipped + at} and " * (at > filled[0][0])
        raise InputError(
            f"line {self._skipped + at + 1} of {self._name} names no column {absent!r}; "
            f"{nearest(absent, (cell[:30] for cell in cells))} "
            f"(for a file with no header, pass {title}--read-option columns=A,B,... with its {len(cells)} names; "
            "for another separator, --read-option sep=X)"
        )

    def _rows(self) -> Iterator[tuple[list[int], list[list[str]]]]:
        """Batches of rows, with the line on which each starts."""
        reader, width = self._reader(self._lines, self._sep), len(self._header)
        lines: list[int] = []
        rows: list[list[str]] = []
        line, size = self._skipped + 1, 0
        try:
            for row in reader:
                if (text := "".join(row).strip()) and not self._is_header(row):
                    lines.append(line)
                    rows.append(row if len(row) == width else self._fitted(row, line))
                    size += len(text)
                line = self._skipped + reader.line_num + 1
                if len(rows) == _BATCH_ROWS or size > _BATCH_CHARACTERS:
                    yield lines, rows
                    lines, rows, size = [], [], 0
        except csv.Error as error:
            raise InputError(
                f"the row at line {line} of {self._name} has broken quoting ({error}); if quotes are plain text there, "
                "pass --read-option quote=none, or if a backslash escapes them, --read-option escape=\\"
            ) from None
        if rows:
            yield lines, rows

    def _is_header(self, row: list[str]) -> bool:
        """Joined files repeat the header. In a file of one column, such a line may well be a row."""
        first = len(row) > 1 and row[0].strip().casefold() == self._header[0].casefold()
        return first and [cell.strip().casefold() for cell in row] == [name.casefold() for name in self._header]

    def _fitted(self, row: list[str], line: int) -> list[str]:
        width = len(self._header)
        unnamed = any(self._header) and not any(self._header[len(row) :])
        if len(row) > width and not "".join(row[width:]).strip():
            return row[:width]
        if len(row) < width and (unnamed or self._dialect.ragged == "fill"):
            return row + [""] * (width - len(row))
        fix = "pass --read-option ragged=fill to take the absent ones as missing, or skip-rows=N to pass over a title"
        if len(row) > width:
            fix = "quote any cell that holds the separator, such as a decimal comma, "
            fix += "or pass --read-option sep=X, or skip-rows=N to pass over a title"
        raise InputError(f"line {line} of {self._name} has {len(row)} cells where there are {width} columns; {fix}")

    def _column(self, cells: Sequence[str], name: str, lines: list[int]) -> pa.Array:
        texts = pc.utf8_trim_whitespace(pa.array(cells, pa.string()))
        texts = pc.if_else(pc.is_in(texts, pa.array(["", self._dialect.null_value])), None, texts)
        if not self.numeric(name):
            return texts
        try:
            return self._numbers(texts)
        except pa.ArrowInvalid:
            row = next(row for row in range(len(texts)) if not self._is_number(texts[row : row + 1]))
        text = texts[row].as_py()
        fix = f"if it stands for a missing value, pass --read-option null-value={text[:40]}"
        if re.fullmatch(r"[-+]?[\d.,]+", text):
            fix = "for a decimal comma pass --read-option decimal=, and write no thousands separator"
        raise InputError(f"line {lines[row]} of {self._name} has {text[:40]!r} in the numeric column {name!r}; {fix}")

    def _numbers(self, texts: pa.Array) -> pa.Array:
        if self._dialect.decimal == ",":  # a point is then no part of a number
            texts = pc.replace_substring(pc.replace_substring(texts, ".", "?"), ",", ".")
        return texts.cast(pa.float64())

    def _is_number(self, text: pa.Array) -> bool:
        with suppress(pa.ArrowInvalid):
            return self._numbers(text) is not None
        return False
