"""One version as one file, with only what scoring and explaining need.

The file is a signature line, a line with the SHA-256 of all that follows, and an Arrow IPC stream. The stream's rows
are the blocks of the pruned statistics, and its metadata is the manifest.
"""

from dataclasses import replace

import pyarrow as pa

from spark_nb.core.aggregation.sufficient_stats import SufficientStats
from spark_nb.core.model.state import ModelState
from spark_nb.errors import InputError
from spark_nb.store import format
from spark_nb.store.block import Block
from spark_nb.store.file_outputs import FileKind, check_file_output
from spark_nb.store.filesystem import Files
from spark_nb.store.format import BLOCK_SCHEMA, MANIFEST, Manifest

SIGNATURE = b"spark_nb model\n"
EXPORT = FileKind("an exported model", lambda file: file.read(len(SIGNATURE)) == SIGNATURE)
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


def read_export(data: bytes, where: str) -> ModelState:
    if not data.startswith(SIGNATURE):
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


def write_export(state: ModelState, files: Files, path: str, overwrite: bool) -> None:
    """Write the file in one step. Only an earlier export is ever replaced."""
    check_file_output("the path", (files, path), EXPORT, overwrite)
    files.write(path, export_bytes(state))


def _header(payload: bytes) -> bytes:
    return SIGNATURE + format.checksum(payload).encode() + b"\n"
