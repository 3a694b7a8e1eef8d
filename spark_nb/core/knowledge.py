"""A trained model as it is kept: settings, statistics, and what it remembers of their origin."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from spark_nb.core.clock import new_id
from spark_nb.core.lineage import Lineage
from spark_nb.core.model import Model, check_table_size, check_trainable
from spark_nb.core.pruning import pruned
from spark_nb.core.spec import Spec
from spark_nb.core.stats import Counts
from spark_nb.core.summary import Summary


@dataclass(frozen=True, eq=False)
class Knowledge:
    spec: Spec
    summary: Summary
    lineage: Lineage
    complete: bool = True  # False if `summary` holds only the terms that pruning kept
    model_id: str = field(default_factory=new_id)

    @cached_property
    def kept(self) -> Summary:
        """The statistics that the log-table is made of."""
        check_trainable(self.summary, self.spec)
        return pruned(self.summary, self.spec) if self.complete else self.summary

    @cached_property
    def model(self) -> Model:
        return Model(self.spec, self.kept, self.lineage.calibration)

    def check(self) -> None:
        """Raise whatever `model` would, without the work of building the tables of terms."""
        check_table_size(self.kept.table_bytes, self.spec)
        statistics = self.kept.statistics
        bare = {key: part.take(np.zeros(0, int)) for key, part in statistics.items() if isinstance(part, Counts)}
        Model(self.spec, replace(self.kept, statistics=statistics | bare), self.lineage.calibration)
