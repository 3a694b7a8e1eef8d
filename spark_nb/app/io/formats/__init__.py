"""The kinds of plain file, each read so that a fault is an error and never a lost row or a null."""

import re
from argparse import Namespace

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


def is_learned_from(args: Namespace, name: str) -> bool:
    """Whether the user named this input's columns just now. Otherwise a model names them, and they are spelt right."""
    return name == getattr(args, {"train": "input", "suggest": "input"}.get(args.command, "examples"), None)
