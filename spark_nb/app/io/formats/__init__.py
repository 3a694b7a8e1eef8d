"""The kinds of plain file, each read so that a fault is an error and never a lost row or a null."""

import re
from argparse import Namespace
from urllib.parse import unquote

import pyarrow as pa

from spark_nb.store.filesystem import local_path

_BY_EXTENSION = {
    "csv": "csv",
    "tsv": "tsv",
    "tab": "tsv",
    "json": "json",
    "jsonl": "json",
    "ndjson": "json",
    "orc": "orc",
}
CODECS = {"gz": "gzip", "bz2": "bz2", "zst": "zstd"}


def format_of(path: str) -> str:
    """By the extension, before any for compression. Parquet needs none."""
    found = re.search(rf"\.(\w+?)(?:\.(?:{'|'.join(CODECS)}))?$", path.lower())
    return _BY_EXTENSION.get(found[1] if found else "", "parquet")


def codec_of(name: str) -> str | None:
    return CODECS.get(name.rpartition(".")[2].lower())


def open_bytes(source: str | bytes, name: str) -> pa.NativeFile:
    """`source` is a local path or the file's bytes. They are decompressed as the name says."""
    return pa.input_stream(source if isinstance(source, str) else pa.py_buffer(source), codec_of(name))


def is_learned_from(args: Namespace, name: str) -> bool:
    """Whether the user named this input's columns just now. Otherwise a model names them, and they are spelt right."""
    return name == getattr(args, {"train": "input", "suggest": "input"}.get(args.command, "examples"), None)


def source_of(path: str, content: bytes | None) -> tuple[str | bytes, str]:
    """For a row of `FileSet.listing`: a local path or the file's bytes, and the name to show."""
    uri = unquote(path)
    return local_path(uri) if content is None else bytes(content), shown(uri)


def shown(uri: str) -> str:
    return re.sub(r"^file:(?://)?", "", uri)
