"""A trained model as it is kept: settings, statistics, and what it remembers of their origin."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from spark_nb.core.aggregation.pruning import prune
from spark_nb.core.aggregation.sufficient_stats import SufficientStats
from spark_nb.core.ids import new_id
from spark_nb.core.model.classifier import Classifier, check_table_size, check_trainable
from spark_nb.core.model.metadata import TrainingMetadata
from spark_nb.core.spec import Spec
from spark_nb.core.stats import Counts


@dataclass(frozen=True, eq=False)
class ModelState:
    spec: Spec
    stats: SufficientStats
    metadata: TrainingMetadata
    has_unpruned: bool = True  # False if `stats` holds only the terms that pruning kept
    model_id: str = field(default_factory=new_id)

    def __post_init__(self) -> None:
        if self.spec.text:
            self.metadata.check_unicode()

    @cached_property
    def pruned_stats(self) -> SufficientStats:
        """The statistics that the log-table is made of."""
        check_trainable(self.stats, self.spec)
        return prune(self.stats, self.spec) if self.has_unpruned else self.stats

    @cached_property
    def classifier(self) -> Classifier:
        return Classifier(self.spec, self.pruned_stats, self.metadata.calibration)

    def with_new_id(self) -> "ModelState":
        return self._keeping("pruned_stats", "classifier", model_id=new_id())

    def with_records(self, **changes: Any) -> "ModelState":
        """With changes to the parts of the metadata that no score depends on."""
        return self._keeping("pruned_stats", "classifier", metadata=replace(self.metadata, **changes))

    def with_decision_rule(self, spec: Spec) -> "ModelState":
        """Under settings that differ only in how scores become a prediction."""
        return self._keeping("pruned_stats", spec=spec)

    def _keeping(self, *derived: str, **changes: Any) -> "ModelState":
        """A changed copy that does not derive these again."""
        changed = replace(self, **changes)
        vars(changed).update({name: value for name, value in vars(self).items() if name in derived})
        return changed

    def check(self) -> None:
        """Raise whatever `classifier` would, without the work of building the tables of terms."""
        if self.spec.subwords and self.classifier:  # the size of that table is known only once it is built
            return
        check_table_size(self.pruned_stats.table_bytes, self.spec)
        statistics = self.pruned_stats.statistics
        bare = {key: part.take(np.zeros(0, int)) for key, part in statistics.items() if isinstance(part, Counts)}
        Classifier(self.spec, replace(self.pruned_stats, statistics=statistics | bare), self.metadata.calibration)
