"""A column of Vectors or numeric arrays, as in MLlib. Its slots are counted terms, or Gaussian measurements."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from spark_nb.core.arrays import Floats, Ints, offsets_of, ones, row_ids
from spark_nb.core.columns.base import TermIds
from spark_nb.core.columns.types import is_list, is_number
from spark_nb.core.columns.vectors import VectorReader, dense_chunks, read_vectors
from spark_nb.core.families import FAMILIES, gaussian
from spark_nb.core.families.base import Context, SparseRows, Table
from spark_nb.core.families.discrete import EncodedTerms, TermSampler
from spark_nb.core.families.sparse_gaussian import SparseGaussianTable
from spark_nb.core.kinds.base import Accumulator, Columns, Draw, Encoder, Labels
from spark_nb.core.kinds.terms import TermEncoder, TermKind, in_term_order
from spark_nb.core.setting_types import COLUMN
from spark_nb.core.settings import Role, Setting
from spark_nb.core.spec import FeatureGroup, Spec
from spark_nb.core.stats import Counts, Moments, Tally, merge
from spark_nb.core.stats.sparse_moments import sparse_moments


class VectorKind(TermKind):
    name, takes, open_vocabulary, large_cells = "features", "Vectors or arrays of numbers", False, True
    # As in MLlib, the statistics do not depend on the column's name.
    setting = Setting(
        None, "featuresCol", COLUMN, Role.FEATURES, "a column of Vectors or numeric arrays", counted_as=bool
    )

    def accepts(self, dtype: pa.DataType) -> bool:
        if pa.types.is_struct(dtype):
            return [part.name for part in dtype] == ["type", "size", "indices", "values"]
        return is_number(dtype.value_type) if is_list(dtype) else pa.types.is_null(dtype)

    def groups(self, spec: Spec) -> list[FeatureGroup]:
        kind = _GAUSSIAN_VECTORS if spec.model_type == "gaussian" else self
        return [FeatureGroup(self.name, kind, spec.model_type, (str(spec.features),))]

    def is_sharded(self, group: FeatureGroup) -> bool:
        return group.family != "gaussian"

    def reader(self, context: Context, encoder: TermEncoder | None = None) -> VectorReader:
        known = (encoder.terms, encoder.width) if encoder else ()
        return VectorReader(context.group.columns[0], *known)

    def encoder(self, counts: Counts, context: Context, terms: pa.Array) -> Encoder:
        return SlotEncoder(counts, context, terms)

    def sampler(self, statistic: Any, context: Context) -> Draw:
        family = context.group.family
        sampler = FAMILIES[family].sampler(in_term_order(statistic), context)
        return partial(_draw_counts, sampler, 1 if family == "bernoulli" else np.inf)


class SlotEncoder(TermEncoder):
    def encode(self, columns: Columns, tally: Tally) -> Iterator[EncodedTerms]:
        for indptr, ids, present, values in self.reader.read(columns[0], tally):
            gaps = None if values.all() else SparseRows((values == 0) * 1.0, ids, indptr)
            yield EncodedTerms(SparseRows(values if self.width else values * 0, ids, indptr), present, gaps)

    def known_feature_count(self, cells: EncodedTerms) -> Ints:
        known = np.diff(offsets_of(cells.amounts.values > 0)[cells.amounts.indptr])
        return known + cells.present if self.group.family == "bernoulli" else known


class GaussianVectorKind(VectorKind):
    def accumulator(self, context: Context, first_scan: Any) -> Accumulator:
        return VectorMoments(context.group.columns[0])

    def build(self, statistic: Any, context: Context) -> tuple[Encoder, Table]:
        table = SparseGaussianTable(**vars(gaussian.table(statistic, context)))
        return MeasurementEncoder(context, statistic.width), table

    def sampler(self, statistic: Moments, context: Context) -> Draw:
        return partial(_draw_measurements, gaussian.table(statistic, context))

    def present_weight(self, statistic: Any, group: FeatureGroup) -> Floats:
        return statistic.weight.sum(axis=0).max(keepdims=True, initial=0)

    def cells_per_row(self, statistic: Any, group: FeatureGroup) -> float:
        return statistic.width


class VectorMoments:
    """Entries wait until they outnumber the cells of the moments, so the work follows the stored values."""

    nbytes = 0

    def __init__(self, name: str) -> None:
        self._name, self._width, self._waiting = name, 0, 0
        self._entries: list[tuple[Ints, Floats, Floats]] = []
        self._class_weights: Floats = np.zeros(0)
        self._moments: list[Moments] = []

    def add(self, columns: Columns, labels: Labels, tally: Tally) -> None:
        (indptr, slots, present, values), self._width = read_vectors(columns[0], self._name, self._width, tally)
        assert values is not None
        lengths, weights = np.diff(indptr), ones(len(present)) if labels.weights is None else labels.weights
        cells = np.repeat(labels.codes * self._width, lengths) + slots
        self._entries.append((cells, values, np.repeat(weights, lengths)))
        self._class_weights = labels.add_weights(self._class_weights, present)
        self._waiting += len(cells)
        if self._waiting >= len(labels.classes) * self._width:
            self.result(labels.classes)

    def result(self, classes: Sequence[str]) -> Moments:
        if self._entries:
            cells, values, weights = map(np.concatenate, zip(*self._entries, strict=True))
            latest = sparse_moments(cells, values, weights, self._class_weights, classes, self._width)
            self._moments, self._entries = [merge([latest, *self._moments])], []
            self._class_weights, self._waiting = np.zeros(0), 0
        return self._moments[0]


class MeasurementEncoder(Encoder):
    def __init__(self, context: Context, width: int) -> None:
        super().__init__(context)
        self.width = width

    def encode(self, columns: Columns, tally: Tally) -> Iterator[TermIds]:
        vectors, _ = read_vectors(columns[0], self.group.columns[0], self.width, tally)
        yield vectors if self.width else vectors.filter(np.zeros(len(vectors.ids), bool))

    def known_feature_count(self, cells: TermIds) -> Ints:
        return self.width * cells.present - np.diff(offsets_of(np.isnan(cells.amounts))[cells.indptr])

    def explained_chunks(self, cells: TermIds) -> Iterator[tuple[Floats, int]]:
        return ((chunk, chunk.shape[1]) for chunk in dense_chunks(cells, self.width))

    def feature_names(self, features: Ints) -> tuple[pa.Array, pa.Array]:
        text = pa.large_string()
        return pa.repeat(pa.scalar(self.group.columns[0], text), len(features)), pa.array(features).cast(text)


def _draw_counts(sampler: TermSampler, most: float, classes: Ints, random: "np.random.Generator") -> Columns:
    _, features, indptr = sampler.draw(classes, random)
    slots, listed = ~features, features >= 0
    slots[listed] = sampler.terms.cast(pa.int64()).to_numpy()[features[listed]]
    counts = np.bincount(row_ids(indptr) * sampler.width + slots, minlength=len(classes) * sampler.width)
    return [_as_lists(np.minimum(counts * 1.0, most).reshape(len(classes), sampler.width))]


def _draw_measurements(table: gaussian.GaussianTable, classes: Ints, random: "np.random.Generator") -> Columns:
    return [_as_lists(table.draw(classes, random).T)]


def _as_lists(matrix: Floats) -> pa.Array:
    offsets = pa.array(np.arange(len(matrix) + 1) * matrix.shape[1], pa.int32())
    mask = None if matrix.size else pa.array([True] * len(matrix))
    return pa.ListArray.from_arrays(offsets, pa.array(matrix.ravel()), mask=mask)


_GAUSSIAN_VECTORS = GaussianVectorKind()
