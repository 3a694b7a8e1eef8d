"""The kinds of plain file, each read so that a fault is an error and never a lost row or a null."""

import re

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
