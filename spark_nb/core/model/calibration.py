"""The few numbers that are fitted on held-out rows, and that a model stores beside its statistics.

A row's score is (log prior + Σ weight · component) / (T · length^g) + an offset for each class. Plain Naive Bayes has
one component for each group, with weight 1, and fits T and g. A weighted model fits the weights instead.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import numpy as np

from spark_nb.core.arrays import Floats
from spark_nb.core.ids import now


@dataclass(frozen=True)
class Calibration:
    temperature: float = 1.0
    length_power: float = 0.0
    offsets: dict[str, float] = field(default_factory=dict)  # by label. A class that came with a later update has none
    held_out_rows: int = 0
    fitted: str = field(default_factory=now)
    updates_since: int = 0
    weights: dict[str, dict[str, float]] = field(default_factory=dict)  # by the group's key and the component's name
    influence: dict[str, float] = field(default_factory=dict)  # how far a column typically moves the log-odds
    tables: str = ""  # which tables a fit gives weights to; see `weighting`. Empty if the model was only calibrated
    metric: str = "accuracy"  # what a fit must not harm
    class_rows: dict[str, float] = field(default_factory=dict)  # what the model held at the fit, decayed since
    note: str = ""  # what the last training, update or merge left out, refitted or dropped, and why

    @property
    def applied(self) -> bool:
        """False if no fit beat the plain model, whose scores then stay as they are."""
        return bool(self.weights or self.offsets or self.length_power or self.temperature != 1)

    def scale(self, lengths: Floats) -> Floats:
        return np.maximum(lengths, 1) ** -self.length_power / self.temperature

    def offsets_of(self, classes: Sequence[str]) -> Floats:
        return np.array([self.offsets.get(label, 0.0) for label in classes])

    def weights_of(self, key: str, components: Sequence[str]) -> Floats:
        return np.array([self.weights.get(key, {}).get(name, 0.0) for name in components])

    @property
    def facts(self) -> dict[str, Any]:
        days = round((datetime.now(UTC) - datetime.fromisoformat(self.fitted)).total_seconds() / 86400, 1)
        count = sum(map(len, self.weights.values()))
        shown = ("temperature", "length_power", "held_out_rows", "fitted", "updates_since", "applied", "note")
        return {name: getattr(self, name) for name in shown} | {"age_days": days, "weights": count}


def column_key(key: str, component: str) -> str:
    """The key of a component's column in `influence`. A group of numeric columns has a component for each."""
    return f"{key}:{component}" if key in ("gaussian", "poisson") else key
