"""One CSV or TSV file to Arrow batches. It runs on the executors.

Spark's own reader replaces bad bytes, lets an open quote swallow rows, and cannot name a line. Python's is strict.
"""

import csv
import io
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice

import pyarrow as pa
import pyarrow.compute as pc

from spark_nb.app.io.formats import open_bytes
from spark_nb.app.io.formats.csv.header import HEAD_LINES, Layout, find_layout
from spark_nb.app.io.formats.csv.numbers import read_numbers
from spark_nb.app.io.formats.csv.options import CsvOptions
from spark_nb.app.io.formats.csv.records import read_records
from spark_nb.core.columns.schema import DERIVED, MENTIONED, is_numeric
from spark_nb.errors import InputError

_BATCH_ROWS, _BATCH_CHARACTERS = 10_000, 1 << 24


class CsvFile:
    def __init__(self, source: str | bytes, name: str, dialect: CsvOptions, roles: Mapping[str, str]) -> None:
        """`source` is a local path or the file's bytes. `roles` has the columns to look for."""
        self._source, self._name, self._dialect = source, name, dialect
        self._numeric = {column.casefold() for column, role in roles.items() if is_numeric(role)}
        lines = islice(self._read_lines(), int(dialect.skip_rows), None)
        head = list(islice(lines, HEAD_LINES))
        while head and not any(map(str.strip, head[-HEAD_LINES:])) and (more := list(islice(lines, HEAD_LINES))):
            head += more
        blank = next((at for at, line in enumerate(head) if line.strip()), len(head))
        self.empty, self._layout = blank == len(head), Layout(0, ",", [], [])
        self._skipped = int(dialect.skip_rows) + blank
        if not self.empty:
            likely = [column for column, role in roles.items() if role in (DERIVED, MENTIONED)]
            needed = [column for column in roles if column not in likely]
            self._layout = find_layout(head[blank:], dialect, needed, likely, name, self._skipped)
        self._skipped += self._layout.start
        self._lines = chain(head[blank + self._layout.start :], lines)
        self._header = [cell.casefold() for cell in self._layout.header]
        self.names = [name or f"_c{index}" for index, name in enumerate(self._layout.names)]
        if twice := [name for name, count in Counter(map(str.casefold, self.names)).items() if count > 1]:
            raise InputError(
                f"{name} has two columns named {twice[0]!r}; "
                "rename them with --read-option header=true and --read-option columns=A,B,..."
            )

    def numeric(self, name: str) -> bool:
        return name.casefold() in self._numeric

    def batches(self, names: Sequence[str]) -> Iterator[list[pa.Array]]:
        """These columns, which are those of the input's first file."""
        indices = {name.casefold(): index for index, name in enumerate(self.names)}
        if not self.empty and (odd := indices.keys() ^ {name.casefold() for name in names}):
            raise InputError(f"{self._name} and the input's first file differ in column {min(odd)!r}; read them apart")
        for lines, rows in self._rows():
            cells = list(zip(*rows, strict=True))
            yield [self._column(cells[indices[name.casefold()]], name, lines) for name in names]

    def _read_lines(self) -> Iterator[str]:
        number, encoding = 0, self._dialect.encoding
        try:
            for line in io.TextIOWrapper(open_bytes(self._source, self._name), encoding, "surrogateescape", newline=""):
                number += 1
                if not line.isascii():
                    line.encode()  # fails on what decoding could not read
                yield line.removeprefix("\ufeff")  # joined files have one wherever a file began
        except UnicodeError:
            raise InputError(
                f"line {max(number, 1)} of {self._name} is not in the encoding {encoding}; "
                "name the right one, such as --read-option encoding=windows-1252"
            ) from None
        except OSError as error:
            raise InputError(f"cannot read {self._name} past line {number}: {error}; check the file") from None

    def _rows(self) -> Iterator[tuple[list[int], list[list[str]]]]:
        """Batches of rows, with the line on which each starts."""
        reader, width = read_records(self._lines, self._layout.sep, self._dialect), len(self.names)
        lines: list[int] = []
        rows: list[list[str]] = []
        line, size = self._skipped + 1, 0
        try:
            for row in reader:
                if (text := "".join(row).strip()) and not self._is_header(row):
                    lines.append(line)
                    rows.append(row if len(row) == width else self._fit(row, line, self._skipped + reader.line_num))
                    size += len(text)
                line = self._skipped + reader.line_num + 1
                if len(rows) == _BATCH_ROWS or size > _BATCH_CHARACTERS:
                    yield lines, rows
                    lines, rows, size = [], [], 0
        except csv.Error as error:
            fix = self._advise_on_quotes(self._reread(line, self._skipped + reader.line_num))
            raise InputError(f"the row at line {line} of {self._name} has broken quoting ({error}); {fix}") from None
        if rows:
            yield lines, rows

    def _is_header(self, row: list[str]) -> bool:
        """Joined files repeat the header. In a file of one column, such a line may well be a row."""
        first = len(row) > 1 and row[0].strip().casefold() == self._header[0]
        return first and [cell.strip().replace("\r\n", "\n").casefold() for cell in row] == self._header

    def _fit(self, row: list[str], line: int, last: int) -> list[str]:
        """A row of another width than the header's, which stands on the lines from `line` to `last`."""
        names, width = self._layout.names, len(self.names)
        unnamed = any(names) and not any(names[len(row) :])
        if len(row) > width and not "".join(row[width:]).strip():
            return row[:width]
        if len(row) < width and (unnamed or self._dialect.ragged == "fill"):
            return row + [""] * (width - len(row))
        fix = self._advise_on_width(len(row), line, last)
        raise InputError(f"line {line} of {self._name} has {len(row)} cells where there are {width} columns; {fix}")

    def _reread(self, first: int, last: int) -> list[str]:
        """Only an error needs the raw lines, so they are not kept."""
        return list(islice(self._read_lines(), first - 1, min(last, first + 1000)))

    def _has_escapes(self, lines: list[str]) -> bool:
        return not self._dialect.escape and any(f"\\{self._dialect.quote}" in line for line in lines)

    def _advise_on_quotes(self, lines: list[str]) -> str:
        """An option is offered only where it would read this row as the file's writer meant it."""
        if self._has_escapes(lines):
            return "if a backslash escapes quotes, as in Spark's own files, pass --read-option escape=\\"
        fix = "close the quote, and double each quote inside a quoted cell"
        header_is_quoted = any(self._dialect.quote in line for line in self._reread(self._skipped or 1, self._skipped))
        if lines[0].count(self._layout.sep) + 1 == len(self.names) and not header_is_quoted:
            fix += ", or if no cell of the file is quoted, pass --read-option quote=none"
        return fix

    def _advise_on_width(self, cells: int, line: int, last: int) -> str:
        width, sep = len(self.names), self._layout.sep
        if self._dialect.quote and self._has_escapes(lines := self._reread(line, last)):
            return self._advise_on_quotes(lines)
        if line == self._skipped + 1 and self._dialect.header == "false":
            return f"correct --read-option columns or sep, or if it is a title, pass --read-option skip-rows={last}"
        if cells > width:
            return "quote any cell that holds the separator, such as a decimal comma, or pass --read-option sep=X"
        following = [text for text in self._reread(last + 1, last + 1) if text.strip()]
        if cells == 1 or (following and cells + following[0].count(sep) == width):
            return "quote any cell that holds a line break, delete any line that is no row, or complete the row"
        return "if rows end early where their last cells are missing, pass --read-option ragged=fill"

    def _column(self, cells: Sequence[str], name: str, lines: list[int]) -> pa.Array:
        texts = pc.utf8_trim_whitespace(pa.array(cells, pa.string()))
        texts = pc.if_else(pc.is_in(texts, pa.array(["", self._dialect.null_value])), None, texts)
        if not self.numeric(name):
            return texts
        return read_numbers(texts, self._dialect, name, lambda row: f"line {lines[row]} of {self._name}")
