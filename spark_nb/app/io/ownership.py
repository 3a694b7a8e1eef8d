"""Tells an earlier output, which a run may replace, from everything else. It goes by file names and columns."""

import csv
import io
import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple, TextIO

import pyarrow as pa
import pyarrow.parquet as pq

from spark_nb.app.io.formats import codec_of, format_of
from spark_nb.app.io.paths import Location
from spark_nb.errors import InputError

_PART_FILE = re.compile(r"part-\d{5,}-.*?([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}).*")  # with its job's id
_BOOKKEEPING = re.compile(
    r"_SUCCESS|_(common_)?metadata|_(started|committed)_(vacuum)?\d+|\..*\.crc|\.DS_Store"  # what other software leaves
    r"|(\..*)?\.spark_nb|\.[0-9a-f]{16}\.tmp"  # our work folders and drafts
)
_HEADER_CHARACTERS, _ROW_CHARACTERS = 1 << 20, 1 << 26
SCORE_COLUMNS = ("predicted_label", "confidence", "probabilities", "model_id")


class OutputKind(NamedTuple):
    name: str
    # Whether these are its columns. The flag says that they stand as we write them, and not in a table's own order.
    has_columns: Callable[[Sequence[str], bool], bool]
    marker: str = ""  # a file that its folders hold, where the columns differ from run to run


def _has_scores(columns: Sequence[str], in_order: bool) -> bool:
    names = [name.lower() for name in columns]
    for prefix in (name.removesuffix("model_id") for name in names if name.endswith("model_id")):
        added = [prefix + name for name in SCORE_COLUMNS]
        explained = [*added[:-1], prefix + "explanation", added[-1]]
        if (added == names[-4:] or explained == names[-5:]) if in_order else set(added) <= set(names):
            return True
    return False


SCORES = OutputKind("scores", _has_scores)


def sample_of(columns: Sequence[str]) -> OutputKind:
    def plain(names: Sequence[str]) -> list[str]:
        return [name.lower().lstrip("'") for name in names]  # a CSV header guards against formulas

    return OutputKind("sampled rows", lambda found, _: plain(found) == plain(columns), "_SPARK_NB_SAMPLE")


class DataFile(NamedTuple):
    path: str
    format: str
    columns: list[str] | None  # None for a file of no bytes, and none for one that cannot be read

    @classmethod
    def at(cls, location: Location) -> "DataFile":
        with location.files.open(location.path) as file, suppress(ValueError, OSError, csv.Error, pa.ArrowException):
            kind, magic = format_of(location.path), file.read(4)
            file.seek(0)
            if not magic:
                return cls(location.path, kind, None)
            if kind in ("csv", "tsv", "json"):
                stream = pa.input_stream(file, compression=codec_of(location.path))
                return cls(location.path, *_text_columns(kind, io.TextIOWrapper(stream, "utf-8", "replace", "")))
            if magic.startswith(b"ORC"):  # Hive's files have no extension
                from pyarrow import orc

                return cls(location.path, "orc", orc.ORCFile(file).schema.names)
            return cls(location.path, "parquet", pq.read_schema(file).names)
        return cls(location.path, format_of(location.path), [])

    def is_of(self, kind: OutputKind, in_order: bool = True) -> bool:
        return self.columns is None or kind.has_columns(self.columns, in_order)


def check_replaceable(folder: Location, kind: OutputKind, in_table: bool = False) -> None:
    """Refuse a folder unless it is absent, empty, or holds nothing but an earlier output of this kind.

    In a catalog's table, the files have the table's order of columns, and another engine may have renamed them.
    """
    files, path = folder
    if not (names := files.names(path)) and files.exists(path) and not files.is_folder(path):
        raise InputError(f"--output {path} is a file, and the {kind.name} need a folder; choose another path")
    jobs_seen = set()  # the files of one Spark job have the same columns, so only one of them is opened
    for name in (name for name in names if name != kind.marker and not _BOOKKEEPING.fullmatch(name)):
        inner, part = folder._replace(path=f"{path}/{name}"), _PART_FILE.fullmatch(name)
        if part and (part[1] in jobs_seen or kind.marker in names):
            continue
        if (is_folder := files.is_folder(inner.path)) and "=" in name:
            raise InputError(
                f"{path} has partition columns that --partition does not name, such as {name.partition('=')[0]!r}, "
                "and is not replaced as a whole; name them all, or write to a new folder"
            )
        if is_folder or not (part or in_table) or not (file := DataFile.at(inner)).is_of(kind, not in_table):
            raise foreign_output(path, repr(name), kind)
        if part and file.columns is not None:
            jobs_seen.add(part[1])


def _text_columns(kind: str, file: TextIO) -> tuple[str, list[str]]:
    if kind == "json":
        row = json.loads(file.readline(_ROW_CHARACTERS))
        return kind, list(row) if isinstance(row, dict) else []
    head = file.read(_HEADER_CHARACTERS)
    commas, tabs = (next(csv.reader(io.StringIO(head, ""), delimiter=separator), []) for separator in ",\t")
    return ("tsv", tabs) if len(tabs) > len(commas) else ("csv", commas)  # Spark names a TSV file .csv too


def foreign_output(output: str, what: str, kind: OutputKind) -> InputError:
    return InputError(
        f"{output} holds {what}, which is not from an earlier output of {kind.name}, so nothing there is replaced; "
        "choose another --output, or remove it yourself"
    )
