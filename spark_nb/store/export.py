"""One version as one file, with only what scoring and explaining need.

The file is a signature line, a line with the SHA-256 of all that follows, and an Arrow IPC stream. The stream's rows
are the blocks of the pruned statistics, and its metadata is the manifest.
"""

from collections.abc import Callable
from dataclasses import replace

import pyarrow as pa

from spark_nb.core.aggregation.sufficient_stats import SufficientStats
from spark_nb.core.model.state import ModelState
from spark_nb.errors import InputError
from spark_nb.store import format
from spark_nb.store.filesystem import Files
from spark_nb.store.format import BLOCK_SCHEMA, MANIFEST, Block, Manifest

SIGNATURE = b"spark_nb model\n"
_HEADER_BYTES = len(SIGNATURE) + 65


def export_bytes(state: ModelState) -> bytes:
    metadata = state.metadata.for_scoring()
    manifest = Manifest.of(replace(state, metadata=metadata), "export", {}, 0)
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, BLOCK_SCHEMA.with_metadata({MANIFEST: manifest.to_bytes()})) as writer:
        for block in format.blocks_of(state.pruned_stats):
            writer.write_table(pa.Table.from_pylist([block._asdict()], BLOCK_SCHEMA))
    payload = sink.getvalue().to_pybytes()
    return _header(payload) + payload


def is_export(start: bytes) -> bool:
    return start.startswith(SIGNATURE)


def read_export(data: bytes, where: str) -> ModelState:
    if not is_export(data):
        raise InputError(f"{where} is not an exported model; name a model folder, or a file that export wrote")
    payload = data[_HEADER_BYTES:]
    if data[:_HEADER_BYTES] != _header(payload):
        raise InputError(f"{where} is damaged: it does not match its checksum; copy it again, or export it again")
    stream = pa.ipc.open_stream(payload)
    manifest = Manifest.parse(stream.schema.metadata[MANIFEST.encode()], where)
    blocks = [Block(**row) for batch in stream for row in batch.to_pylist()]
    for block in blocks:
        format.check_kind(block, where)
    stats = SufficientStats.of_blocks(manifest.label_type, ((block.key, block.block) for block in blocks))
    if manifest.spec.text:
        manifest.metadata.check_unicode()
    return ModelState(manifest.spec, stats, manifest.metadata, False, manifest.model_id)


def write_export(state: ModelState, files: Files, path: str, overwrite: bool) -> bytes:
    """Write the file in one step, and return its bytes. Only an earlier export is ever replaced."""
    check_replaceable(files, path, overwrite, is_export, "an exported model")
    files.write(path, data := export_bytes(state))
    return data


def check_replaceable(files: Files, path: str, overwrite: bool, recognises: Callable[[bytes], bool], kind: str) -> None:
    """Refuse a path that holds anything but an empty file, or one that is recognised by its first kilobyte."""
    if not files.exists(path):
        return
    if files.is_folder(path):
        raise InputError(f"{path} is a folder; name a file")
    if (start := files.read(path)[:1024]) and not recognises(start):
        raise InputError(f"{path} exists and is not {kind}, so it is never replaced; name another file")
    if not overwrite:
        raise InputError(
            f"{path} already exists; name another file, or pass overwrite=True (--overwrite) to replace it"
        )


def _header(payload: bytes) -> bytes:
    return SIGNATURE + format.checksum(payload).encode() + b"\n"
