"""Outputs that are one file, such as the run report. Each replaces only an earlier file of its own kind."""

import json
from collections.abc import Callable
from typing import BinaryIO, NamedTuple

from spark_nb.errors import InputError
from spark_nb.store.filesystem import Files
from spark_nb.store.log import is_entry_path


class FileKind(NamedTuple):
    name: str  # with its article, as in "a run report"
    recognises: Callable[[BinaryIO], bool]  # a ValueError means that it does not


def _is_run_report(file: BinaryIO) -> bool:
    head = file.read(1 << 20)  # so that a large data file is not read to its end
    if not head.lstrip().startswith(b"{") or b'"command"' not in head:
        return False
    return {"command", "rows_read", "model_id", "seconds"} <= json.loads(head + file.read()).keys()


RUN_REPORT = FileKind("a run report", _is_run_report)


def check_file_output(option: str, target: tuple[Files, str], kind: FileKind, replace: bool) -> None:
    """Refuse a path that cannot be written, or whose file would be a loss."""
    files, path = target
    try:
        if files.is_folder(path):
            raise InputError(f"{option} {path} is a folder; name a file")
        if is_entry_path(files, path):
            raise InputError(f"{option} {path} would become an entry of that model's log; name a file elsewhere")
        files.check_writable(path)
        if files.exists(path):
            if not _is_empty_or_of_kind(files, path, kind):
                raise InputError(f"{option} {path} already exists and is not {kind.name}; name another file")
            if not replace:
                raise InputError(f"{path} already exists; name another file, or pass --overwrite to replace it")
    except OSError as error:
        raise InputError(f"{option} {path} cannot be written: {error.strerror or error}; name another file") from None


def _is_empty_or_of_kind(files: Files, path: str, kind: FileKind) -> bool:
    with files.open(path) as file:
        if not file.read(1):
            return True
        file.seek(0)
        try:
            return kind.recognises(file)
        except ValueError:
            return False
