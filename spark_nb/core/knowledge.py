"""A trained model as it is kept: settings, statistics, and the batches counted in them."""

import secrets
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property

from spark_nb.core.model import Model
from spark_nb.core.pruning import pruned
from spark_nb.core.spec import Spec
from spark_nb.core.summary import Summary


def new_id() -> str:
    """Unique, and sorted by time."""
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S}-{secrets.token_hex(4)}"


@dataclass(frozen=True, eq=False)
class Knowledge:
    spec: Spec
    summary: Summary
    batches: tuple[str, ...]
    complete: bool = True  # False if `summary` holds only the terms that pruning kept
    model_id: str = field(default_factory=new_id)

    @cached_property
    def kept(self) -> Summary:
        """The statistics that the log-table is made of."""
        return pruned(self.summary, self.spec) if self.complete else self.summary

    @cached_property
    def model(self) -> Model:
        return Model(self.spec, self.kept)
