"""Rows drawn from the model: first a class by its prior, and then each column under that class."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np
import pyarrow as pa

from spark_nb.core.model.classifier import contexts
from spark_nb.core.model.state import ModelState
from spark_nb.core.settings import Role

_CELLS_AT_ONCE = 1 << 21


class RowGenerator:
    def __init__(self, state: ModelState, only: int | None = None) -> None:
        """`only` is the index of the one class to draw."""
        model, self._label = state.classifier, state.spec.label
        self._labels = model.classes.to_arrow()
        self._prior = np.exp(model.log_prior) if only is None else np.arange(len(self._labels)) == only
        self._samplers, cells = [], 0.0
        for statistic, context in contexts(state.spec, state.pruned_stats):
            group = context.group
            if group.kind.setting.role is not Role.FEATURES:  # the pairs that tuning found are no distribution
                continue
            cells += group.kind.cells_per_row(statistic, group)
            self._samplers.append((group.columns, group.kind.sampler(statistic, context)))
        self.rows_at_once = int(np.clip(_CELLS_AT_ONCE / max(cells, 1), 1, 10_000))

    @property
    def columns(self) -> list[str]:
        return list(self.draw(1, (0,)).schema.names)

    def draw(self, rows: int, seed: tuple[int, ...]) -> pa.RecordBatch:
        random = np.random.default_rng(seed)
        classes = random.choice(len(self._prior), rows, p=self._prior / self._prior.sum())
        columns = {self._label: self._labels.take(classes)}
        for names, draw in self._samplers:
            # Pairs come first, and so a crossed column keeps the value that was drawn along with its partner's.
            for name, values in zip(names, draw(classes, random), strict=True):
                columns.setdefault(name, values)
        return pa.RecordBatch.from_pydict(columns)


def labels_follow_seed(labels: Sequence[Hashable], seeds: Iterable[int]) -> bool:
    """Whether these can be the labels of the first rows of a sample with one of these seeds, from any model.

    The labels are drawn first, each by one uniform number, and a class owns one interval of those numbers. So when the
    rows are sorted by their numbers, each class forms one run.
    """
    codes = {label: code for code, label in enumerate(dict.fromkeys(labels))}
    classes = np.array([codes[label] for label in labels])
    orders = (np.random.default_rng((seed, 0)).random(len(classes)).argsort() for seed in seeds)
    return any(np.count_nonzero(np.diff(classes[order])) < len(codes) for order in orders)
