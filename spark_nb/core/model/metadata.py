"""What a model remembers beside its statistics: the batches counted in them, and what tuning found."""

import unicodedata
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from spark_nb.core.ids import new_id
from spark_nb.core.model.calibration import Calibration
from spark_nb.errors import InputError

UNNAMED = "unnamed-"  # starts a batch id that was made up


class ModelWarning(UserWarning):
    """Something about a model that its user should know. The commands print it as a log line."""


def warn(message: str) -> None:
    warnings.warn(message, ModelWarning, stacklevel=3)


def batch_ids(given: str | Sequence[str] | None) -> tuple[str, ...]:
    if given is None:
        return (UNNAMED + new_id(),)
    ids = [given] if isinstance(given, str) or not isinstance(given, Sequence) else given
    if not ids or not all(str(one).strip() for one in ids):
        raise InputError("a batch id is empty; name the batch, for example by its date")
    return tuple(dict.fromkeys(str(one).strip() for one in ids))


@dataclass(frozen=True)
class TrainingMetadata:
    batches: tuple[str, ...]
    streams: dict[str, int] = field(default_factory=dict)  # the last micro-batch counted, by query id
    calibration: Calibration | None = None
    leaderboard: list[dict[str, Any]] = field(default_factory=list)
    unicode_version: str | None = unicodedata.unidata_version  # of the Python that counted the text, if known

    def check_unicode(self) -> None:
        if self.unicode_version not in (None, unicodedata.unidata_version):
            warn(
                f"the model's text was counted under Unicode {self.unicode_version}, and this Python has Unicode "
                f"{unicodedata.unidata_version}, so words with the newest characters may not match"
            )

    @property
    def facts(self) -> dict[str, Any]:
        """What tuning found, for a report."""
        return {"calibration": self.calibration and self.calibration.facts, "leaderboard": self.leaderboard}

    def holds(self, batches: Sequence[str]) -> bool:
        held = set(batches) & set(self.batches)
        if held and len(held) < len(batches):
            raise InputError(
                f"the model already holds batch {min(held)!r}, but not all those named; update with the new ones"
            )
        return bool(held)

    def plus(self, batches: Sequence[str], streams: dict[str, int] | None = None) -> "TrainingMetadata":
        older = self.calibration and replace(self.calibration, updates_since=self.calibration.updates_since + 1)
        return replace(
            self, batches=(*self.batches, *batches), streams=self.streams | (streams or {}), calibration=older
        )

    @classmethod
    def merged(cls, parts: dict[str, "TrainingMetadata"]) -> "TrainingMetadata":
        """Of models by name. The first one's calibration stays, as it does in an update."""
        owners: dict[str, str] = {}
        for name, part in parts.items():
            for batch in (*part.batches, *part.streams):
                if (other := owners.setdefault(batch, name)) != name:
                    raise InputError(
                        f"{other} and {name} both hold batch {batch!r}, which would count twice; leave one out"
                    )
        first, *rest = parts.values()
        streams = {query: last for part in rest for query, last in part.streams.items()}
        return first.plus([batch for part in rest for batch in part.batches], streams) if rest else first
