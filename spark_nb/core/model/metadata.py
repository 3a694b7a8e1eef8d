"""What a model remembers beside its statistics: the rows that were counted, what tuning found, and how it did."""

import unicodedata
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from spark_nb.core.model.batches import batch_key, missing_from
from spark_nb.core.model.calibration import Calibration
from spark_nb.errors import InputError


class ModelWarning(UserWarning):
    """Something about a model that its user should know. The commands print it as a log line."""


def warn(message: str) -> None:
    warnings.warn(message, ModelWarning, stacklevel=3)


@dataclass(frozen=True)
class TrainingMetadata:
    batches: tuple[str, ...]
    streams: dict[str, int] = field(default_factory=dict)  # the last micro-batch counted, by query id
    calibration: Calibration | None = None
    leaderboard: list[dict[str, Any]] = field(default_factory=list)
    unicode_version: str | None = unicodedata.unidata_version  # of the Python that counted the text, if known
    batch_col: str | None = None  # the column whose values last named the batches
    batch_rows: dict[str, int] = field(default_factory=dict)  # the labelled rows of each batch, where known
    sources: list[dict[str, Any]] = field(default_factory=list)  # the inputs and filters that training read
    streamed: dict[str, Any] = field(default_factory=dict)  # a digest of the rows streamed from files, and two files
    validation: dict[str, Any] | None = None  # the figures of this very version on its validation rows

    def to_report(self) -> dict[str, Any]:
        """What tuning found, and how the version did on its validation rows."""
        calibration = self.calibration and self.calibration.facts
        return {"calibration": calibration, "leaderboard": self.leaderboard, "validation": self.validation}

    def for_scoring(self) -> "TrainingMetadata":
        """Without anything that tells of the training data, such as paths and filters."""
        return TrainingMetadata((), {}, self.calibration, [], self.unicode_version, validation=self.validation)

    def check_unicode(self) -> None:
        if self.unicode_version not in (None, unicodedata.unidata_version):
            warn(
                f"the model's text was counted under Unicode {self.unicode_version}, and this Python has Unicode "
                f"{unicodedata.unidata_version}, so words with the newest characters may not match"
            )

    def holds(self, batches: Sequence[str]) -> bool:
        """Whether all these batches were counted. Rows that mix held and new batches cannot be told apart."""
        fresh = missing_from(self.batches, batches)
        if 0 < len(fresh) < len(batches):
            raise InputError(
                f"the model already holds batch {min(set(batches) - set(fresh))!r}, but not all those named; "
                "update with the new ones"
            )
        return len(fresh) < len(batches)

    def plus(self, batches: Sequence[str], streams: dict[str, int] | None = None) -> "TrainingMetadata":
        """After one more update."""
        older = self.calibration and replace(self.calibration, updates_since=self.calibration.updates_since + 1)
        batches, streams = (*self.batches, *batches), self.streams | (streams or {})
        return replace(self, batches=batches, streams=streams, calibration=older, validation=None)

    def noting(
        self, rows: Mapping[str, int], column: str | None = None, sources: Sequence[dict[str, Any]] = ()
    ) -> "TrainingMetadata":
        """With the size of new batches, and where they came from. One source and filter has one record."""
        records: dict[tuple[Any, ...], dict[str, Any]] = {}
        for source in (*self.sources, *sources):
            key = source["location"], source["where"], source["batch_col"]
            records[key] = source | {"batches": [*records.get(key, {}).get("batches", ()), *source["batches"]]}
        return replace(
            self,
            batch_rows={**self.batch_rows, **rows},
            batch_col=column or self.batch_col,
            sources=[*records.values()],
        )

    def with_batch_rows(self, facts: Mapping[str, Any]) -> "TrainingMetadata":
        """If the size of just one batch is unknown, it has the rest of the rows that the model's `facts` count."""
        unknown = [batch for batch in self.batches if batch not in self.batch_rows]
        labelled = facts["rows_read"] - facts["rows_without_label"] - facts["rows_with_zero_weight"]
        if len(unknown) != 1 or self.streams:
            return self
        return self.noting({unknown[0]: labelled - sum(self.batch_rows.values())})

    @classmethod
    def merged(cls, parts: Mapping[str, "TrainingMetadata"]) -> "TrainingMetadata":
        """Of models by name. The calibration is the first one's."""
        owners: dict[str, str] = {}
        for name, part in parts.items():
            for batch in (*part.batches, *filter(None, part.streams)):
                if (other := owners.setdefault(batch_key(batch), name)) != name:
                    raise InputError(
                        f"{other} and {name} both hold batch {batch!r}, which would count twice; leave one out"
                    )
        total, *rest = parts.values()
        for part in rest:
            total = total.noting(part.batch_rows, total.batch_col or part.batch_col, part.sources)
            total = replace(total, streamed=total.streamed or part.streamed)
        streams = {query: last for part in rest for query, last in part.streams.items()}
        return total.plus([batch for part in rest for batch in part.batches], streams) if rest else total
