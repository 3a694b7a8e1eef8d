"""Rows drawn from the model: first a class by its prior, and then each column under that class."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_nb.core.arrays import Ints, row_ids
from spark_nb.core.families import FAMILIES
from spark_nb.core.families.base import SparseRows
from spark_nb.core.families.discrete import TermSampler, by_class
from spark_nb.core.model.classifier import contexts
from spark_nb.core.model.state import ModelState
from spark_nb.core.spec import FeatureGroup
from spark_nb.core.stats import Counts
from spark_nb.core.text.canonical import TOKENS
from spark_nb.core.text.vocabulary import JOINER

_CELLS_AT_ONCE = 1 << 21


class RowGenerator:
    def __init__(self, state: ModelState, only: int | None = None) -> None:
        """`only` is the place of the one class to draw."""
        model, self._label = state.classifier, state.spec.label
        self._labels = model.classes.to_arrow()
        self._prior = np.exp(model.log_prior) if only is None else np.arange(len(self._labels)) == only
        self._parts, cells = [], 0.0
        for statistic, context in contexts(state.spec, state.pruned_stats):
            cells += statistic.width
            if isinstance(statistic, Counts):
                statistic = _drawable(statistic, context.group)
                cells += (by_class(statistic.totals) / model.class_weights).max()
            sampler = FAMILIES[context.group.family].sampler(statistic, context)
            self._parts.append((context.group, sampler))
        self.rows_at_once = int(np.clip(_CELLS_AT_ONCE / max(cells, 1), 1, 10_000))

    def draw(self, rows: int, seed: tuple[int, ...]) -> pa.RecordBatch:
        random = np.random.default_rng(seed)
        classes = random.choice(len(self._prior), rows, p=self._prior / self._prior.sum())
        columns = {self._label: self._labels.take(classes)}
        for group, sampler in self._parts:
            drawn = sampler.draw(classes, random)
            if isinstance(sampler, TermSampler):
                columns[group.columns[0]] = _counted(drawn, sampler, group)
            elif group.kind == "vector":
                columns[group.columns[0]] = _vectors(drawn.T)
            else:
                dtype = pa.int64() if group.family == "poisson" else pa.float64()
                columns |= {
                    name: pa.array(x, from_pandas=True).cast(dtype)
                    for name, x in zip(group.columns, drawn, strict=True)
                }
        return pa.RecordBatch.from_pydict(columns)


def _drawable(counts: Counts, group: FeatureGroup) -> Counts:
    """In an order that no partitioning changes. Pairs of words are left out: they follow from the words."""
    order = pc.sort_indices(counts.terms).to_numpy().astype(np.int64)
    pair = pc.match_substring(counts.terms, JOINER).to_numpy(zero_copy_only=False) & (group.kind == "text")
    return counts.take(order[~pair[order]])


def _counted(drawn: SparseRows, sampler: TermSampler, group: FeatureGroup) -> pa.Array:
    rows, terms = drawn.indptr, np.maximum(drawn.features, ~drawn.features)
    if group.kind == "vector":
        terms[drawn.features >= 0] = sampler.terms.cast(pa.int64()).to_numpy()[terms[drawn.features >= 0]]
        size = (len(rows) - 1, sampler.width)
        matrix = np.bincount(row_ids(rows) * size[1] + terms, minlength=size[0] * size[1]).reshape(size) * 1.0
        return _vectors(np.minimum(matrix, 1) if group.family == "bernoulli" else matrix)
    if group.kind == "category":
        return sampler.terms.take(terms).cast(pa.string()) if len(terms) else pa.nulls(len(rows) - 1, pa.string())
    if group.family == "bernoulli":
        rows, terms = _once(rows, terms)
    tokens = pa.ListArray.from_arrays(pa.array(rows, pa.int32()), sampler.terms.take(terms).cast(pa.string()))
    return tokens if sampler.form == TOKENS else pc.binary_join(tokens, " ")


def _once(rows: Ints, terms: Ints) -> tuple[Ints, Ints]:
    firsts = np.sort(np.unique(row_ids(rows) << 32 | terms, return_index=True)[1])
    return np.searchsorted(firsts, rows), terms[firsts]


def _vectors(matrix: Any) -> pa.Array:
    offsets = pa.array(np.arange(len(matrix) + 1) * matrix.shape[1], pa.int32())
    return pa.ListArray.from_arrays(
        offsets, pa.array(matrix.ravel()), mask=None if matrix.size else pa.array([True] * len(matrix))
    )
