"""Finds a misspelt column in local files before Spark starts. Whatever is not certain here is left to Spark."""

import glob
import json
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from spark_nb.app.io.formats import format_of, is_learned_from, open_bytes
from spark_nb.app.io.formats.csv.options import CsvOptions
from spark_nb.app.io.formats.csv.parser import CsvFile
from spark_nb.app.io.paths import Location, is_hidden
from spark_nb.app.run import Run
from spark_nb.core.columns.schema import DERIVED, MENTIONED, locate_paths
from spark_nb.errors import InputError

_SECONDS = 1.0  # an input whose files take longer to look at is left to Spark
_JSON_BYTES = 1 << 23
# The fields of a struct, by name. None stands for a value in which any path may exist, such as a map.
Fields = dict[str, Any]


def check_columns(run: Run, name: str | None, roles: Mapping[str, str], also: Iterable[str | None] = ()) -> None:
    """`roles` is what the reader will get, and `also` has other columns that must be there, such as --keep's."""
    if not name or not run.is_local(name) or (location := run.locate(name)).lake_table():
        return
    derived = {column.casefold() for column, role in roles.items() if role == DERIVED}
    needed = [column for column, role in roles.items() if role not in (DERIVED, MENTIONED)]
    needed += [column for column in also if column and column.casefold() not in derived]
    deadline, fields, fault = time.monotonic() + _SECONDS, Fields(), None
    for file in _files(location):
        keys = {unquote(part.partition("=")[0]): None for part in file.split("/")[:-1] if "=" in part}
        try:
            found = _fields_of(run, name, file, roles, {key.casefold() for key in keys})
        except InputError as error:  # a CSV header's; another partition may be the one that is wanted
            fault = fault or error
            found = {}
        if found is None or time.monotonic() > deadline:
            return
        if found:
            _merge(fields, keys | found)
            if not (fault := _absence(fields, needed)):
                return
    if fault:
        raise fault


def _files(location: Location) -> Iterator[str]:
    """The data files, less what Spark's readers pass over. Python's globs are not Hadoop's beyond `*` and `?`."""
    if location.is_glob:
        if not set("{[\\") & set(location.path) and "**" not in location.path:
            for path in glob.iglob(location.path):
                yield from () if is_hidden(os.path.basename(path)) else _files(location._replace(path=path))
    elif os.path.isdir(location.path):
        for name in sorted(os.listdir(location.path)):
            yield from () if is_hidden(name) else _files(location._replace(path=f"{location.path}/{name}"))
    elif os.path.isfile(location.path) and os.path.getsize(location.path):
        yield location.path


def _fields_of(run: Run, name: str, file: str, roles: Mapping[str, str], keys: set[str]) -> Fields | None:
    """None if they cannot be known here."""
    kind, options = run.args.format or format_of(file), run.args.read_option
    if kind in ("csv", "tsv"):
        in_file = {column: role for column, role in roles.items() if column.casefold() not in keys}
        return dict.fromkeys(CsvFile(file, file, CsvOptions.of(options, tabs=kind == "tsv"), in_file).names)
    with suppress(OSError, ValueError, pa.ArrowException, ImportError, RecursionError):
        if kind == "parquet" and not options:
            return _arrow_fields(pq.read_schema(file))
        if kind == "orc" and not options:
            from pyarrow import orc

            return _arrow_fields(orc.ORCFile(file).schema)
        if kind == "json" and not options and is_learned_from(run.args, name):
            return _json_fields(file)
    return None


def _arrow_fields(fields: Iterable[pa.Field]) -> Fields:
    return {field.name: _arrow_fields(field.type) if pa.types.is_struct(field.type) else None for field in fields}


def _json_fields(file: str) -> Fields | None:
    with open_bytes(file, file) as stream:
        data = stream.read(_JSON_BYTES)
    if len(data) == _JSON_BYTES:
        return None
    text, fields = data.decode("utf-8-sig").strip(), Fields()
    for row in json.loads(text) if text.startswith("[") else map(json.loads, filter(str.strip, text.split("\n"))):
        if not isinstance(row, dict):
            return None
        _merge(fields, row)
    return fields


def _merge(fields: Fields, more: Mapping[str, Any]) -> None:
    for name, inner in more.items():
        if isinstance(inner, dict):
            fields[name] = fields.get(name) or {}
            _merge(fields[name], inner)
        else:
            fields.setdefault(name, None)


def _absence(fields: Fields, paths: list[str], within: str = "the input") -> InputError | None:
    names = list({name.casefold(): name for name in fields}.values())  # files may differ in letter case
    try:
        located = locate_paths(paths, names, within)
    except InputError as error:
        return error
    inner = ((names[index], rest) for index, rest in located if rest and fields[names[index]])
    return next(filter(None, (_absence(fields[name], [rest], f"the struct {name!r}") for name, rest in inner)), None)
