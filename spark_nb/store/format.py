"""The bytes of one version: a JSON manifest, and Parquet files with one block of statistics in each row."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field, fields
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

import spark_nb
from spark_nb.core import stats
from spark_nb.core.aggregation.sufficient_stats import CLASSES, SufficientStats
from spark_nb.core.arrays import Ints
from spark_nb.core.ids import now
from spark_nb.core.model.calibration import Calibration
from spark_nb.core.model.metadata import TrainingMetadata
from spark_nb.core.model.state import ModelState
from spark_nb.core.settings import SETTINGS, checked
from spark_nb.core.spec import MB, Spec
from spark_nb.core.threads import map_in_threads
from spark_nb.errors import InputError
from spark_nb.store.block import Block

FORMAT = 2
MANIFEST, STATISTICS, PRUNED = "manifest.json", "statistics", "pruned"
BLOCK_SCHEMA = pa.schema({"key": pa.string(), "shard": pa.int32(), "shards": pa.int32(), "block": pa.binary()})
_SHARD_BYTES = 64 * MB


class StoredFiles(NamedTuple):
    """Statistics that are on disk."""

    checksums: dict[str, str]  # by file name
    statistics_bytes: int
    owners: dict[str, str]  # for each subfolder that lies with an earlier version, that version's id


@dataclass(frozen=True)
class Manifest:
    model_id: str
    action: str  # the command or method that made it
    settings: dict[str, Any]
    label_type: str
    classes: list[dict[str, Any]]
    batches: list[str]
    streams: dict[str, int]
    calibration: dict[str, Any] | None
    leaderboard: list[dict[str, Any]]
    facts: dict[str, Any]
    files: dict[str, str]  # the SHA-256 of each file
    statistics_bytes: int  # about what the unpruned statistics take as a table; 0 if the version has none
    shared: dict[str, str] = field(default_factory=dict)  # as `StoredFiles.owners`
    unicode_version: str | None = None
    batch_col: str | None = None
    batch_rows: dict[str, int] = field(default_factory=dict)
    sources: list[dict[str, Any]] = field(default_factory=list)
    streamed: dict[str, Any] = field(default_factory=dict)
    validation: dict[str, Any] | None = None
    created: str = field(default_factory=now)
    written_by: str = f"spark_nb {spark_nb.__version__}"
    format: int = FORMAT

    @classmethod
    def of(
        cls,
        state: ModelState,
        action: str,
        files: dict[str, str],
        statistics_bytes: int,
        shared: dict[str, str] | None = None,
    ) -> "Manifest":
        classes = state.stats.classes
        weights = state.stats.statistics[CLASSES].aligned(classes.texts).class_weights.tolist()
        return cls(
            model_id=state.model_id,
            action=action,
            settings=state.spec.to_dict(),
            label_type=state.stats.label_type,
            classes=[{"label": label, "rows": rows} for label, rows in zip(classes.values, weights, strict=True)],
            **asdict(state.metadata),
            facts=state.stats.facts,
            files=files,
            statistics_bytes=statistics_bytes,
            shared=shared or {},
        )

    @classmethod
    def parse(cls, data: bytes, where: str) -> "Manifest":
        """A manifest of any released format, in today's terms."""
        document = json.loads(data)
        check_format(document, where)
        if document["format"] == 1:
            document["settings"]["token_rule"] = 1
        check_known(document, cls, where)
        check_known(document["calibration"] or {}, Calibration, where)
        for name, value in document["settings"].items():
            if name not in SETTINGS:
                raise needs_newer(where, f"the unknown setting {name!r}")
            try:
                checked(name, value)
            except InputError:
                raise needs_newer(where, f"the unknown value {value!r} for {name!r}") from None
        return cls(**document)

    @property
    def spec(self) -> Spec:
        return Spec(**self.settings)

    @property
    def metadata(self) -> TrainingMetadata:
        calibration = Calibration(**self.calibration) if self.calibration else None
        stored: dict[str, Any] = {known.name: getattr(self, known.name) for known in fields(TrainingMetadata)}
        stored.update(batches=tuple(self.batches), calibration=calibration)
        return TrainingMetadata(**stored)

    @property
    def class_rows(self) -> dict[str, float]:
        """The weight of each class, by its label as text."""
        labels = [entry["label"] for entry in self.classes]
        texts = (x if isinstance(x, str) else str(x).lower() if isinstance(x, bool) else str(int(x)) for x in labels)
        return dict(zip(texts, (entry["rows"] for entry in self.classes), strict=True))

    def owner_of(self, folder: str) -> str:
        return self.shared.get(folder, self.model_id)

    def share(self, folders: Iterable[str]) -> StoredFiles:
        """The files in these subfolders, for a version that refers to them instead of copying them."""
        owners = {folder: self.owner_of(folder) for folder in folders if self.files_in(folder)}
        checksums = {name: self.files[name] for folder in owners for name in self.files_in(folder)}
        return StoredFiles(checksums, self.statistics_bytes, owners)

    def files_in(self, folder: str) -> list[str]:
        return [name for name in self.files if name.startswith(f"{folder}/")]

    def to_bytes(self) -> bytes:
        return json.dumps(vars(self), indent=1, ensure_ascii=False).encode()


def parse_json(data: bytes) -> Any:
    """None if the data is damaged."""
    try:
        return json.loads(data)
    except ValueError:
        return None


def check_format(document: Any, where: str) -> None:
    number = document.get("format") if isinstance(document, dict) else None
    if isinstance(number, int) and number > FORMAT:
        raise needs_newer(where, f"model format {number}, and this release reads formats up to {FORMAT}")


def check_known(document: dict[str, Any], record: Any, where: str) -> None:
    """Refuse a field that the dataclass `record` lacks, because ignoring it could change the scores."""
    if unknown := document.keys() - {known.name for known in fields(record)}:
        raise needs_newer(where, f"the unknown field {min(unknown)!r}")


def check_kind(block: Block, where: str) -> None:
    kind = pa.ipc.open_stream(block.block).schema.metadata[b"kind"].decode()
    if kind not in stats.Statistic.BY_KIND:
        raise needs_newer(where, f"the unknown kind of statistic {kind!r}")


def needs_newer(where: str, novelty: str) -> InputError:
    return InputError(f"this model needs a newer spark_nb: {where} has {novelty}; upgrade spark-nb")


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def shards_for(table_bytes: int) -> int:
    return 1 + table_bytes // _SHARD_BYTES


def blocks_of(learned: SufficientStats) -> Iterator[Block]:
    for key, statistic in learned.statistics.items():
        if isinstance(statistic, stats.Counts) and statistic.table_bytes >= _SHARD_BYTES:
            yield from _shards(key, statistic)
        else:
            yield Block(key, 0, 1, stats.pack(statistic))


def _shards(key: str, counts: stats.Counts) -> list[Block]:
    count = min(8 * shards_for(counts.table_bytes), 512)  # small ones stay in the processor's cache

    def block(number: int, terms: Ints) -> Block:
        return Block(key, number, count, stats.pack(counts.shard(number, terms)))

    return map_in_threads(block, *zip(*counts.shard_terms(count), strict=True))


def to_parquet(blocks: Iterable[Block]) -> Iterator[bytes]:
    """The blocks as one file, or as several of a bounded size."""
    pending: list[Block] = []
    for block in blocks:
        if sum(len(held.block) for held in pending) > _SHARD_BYTES // 8:
            yield _one_file(pending)
            pending = []
        pending.append(block)
    yield _one_file(pending)


def from_parquet(data: bytes) -> Iterator[Block]:
    for row in pq.ParquetFile(pa.BufferReader(data)).read(use_threads=False).to_pylist():
        yield Block(**row)


def _one_file(blocks: list[Block]) -> bytes:
    sink = pa.BufferOutputStream()
    table = pa.Table.from_pylist([block._asdict() for block in blocks], BLOCK_SCHEMA)
    pq.write_table(table, sink, compression="none", use_dictionary=False, write_statistics=False)
    return sink.getvalue().to_pybytes()
