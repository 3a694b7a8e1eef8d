"""Numeric columns in quantile bins, and crossed pairs of columns. The statistic of both is a `Histogram`."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from spark_nb.core.arrays import Floats, Ints
from spark_nb.core.columns.axes import AxisIndex, read_axis
from spark_nb.core.columns.types import is_number
from spark_nb.core.families import histogram as family
from spark_nb.core.families.base import Context, Table
from spark_nb.core.families.grid import CellIndex, Grid
from spark_nb.core.families.histogram import HistogramTable
from spark_nb.core.kinds.base import ColumnKind, Columns, Draw, Encoder, Labels, beside_training
from spark_nb.core.setting_types import COLUMNS, PAIRS, split_pair
from spark_nb.core.settings import Role, Setting
from spark_nb.core.spec import FeatureGroup, Spec
from spark_nb.core.stats import Tally
from spark_nb.core.stats.histogram import Histogram


class HistogramKind(ColumnKind):
    name, takes, numeric = "histogram", "numbers", True
    setting = Setting((), "histogramCols", COLUMNS, Role.FEATURES, "columns of numbers that no bell curve fits")

    def accepts(self, dtype: pa.DataType) -> bool:
        return is_number(dtype)

    def groups(self, spec: Spec) -> list[FeatureGroup]:
        return [FeatureGroup(f"histogram:{name}", self, self.name, (name,)) for name in spec.histogram]

    def accumulator(self, context: Context, first_scan: None) -> "HistogramAccumulator":
        return HistogramAccumulator(context)

    def build(self, statistic: Histogram, context: Context) -> tuple[Encoder, Table]:
        grid = Grid(statistic, family.default_bins(statistic))
        table = family.table(statistic, grid, context.spec.smoothing, scored_elsewhere(context))
        return HistogramEncoder(statistic, context, grid, known_cells=grid), table

    def sampler(self, statistic: Histogram, context: Context) -> Draw:
        return partial(_draw, statistic)

    def present_weight(self, statistic: Histogram, group: FeatureGroup) -> Floats:
        return np.full(len(group.columns), statistic.weights.sum())

    def drift(self, statistic: Histogram, context: Context, scored: Tally) -> Iterator[tuple[str, str, dict[str, Any]]]:
        name, weights = context.group.columns[0], statistic.marginal(0)
        if self.pairs or not weights.sum() or not (count := scored.of("filled_rows", name)):
            return
        with np.errstate(over="ignore", invalid="ignore"):
            mean = np.average(values := statistic.axes[0].numbers, weights=weights)
            spread, now = np.sqrt(np.average((values - mean) ** 2, weights=weights)), scored.of("sum", name) / count
        if np.isfinite([spread, now]).all():
            shift = float((now - mean) / spread) if len(values) > 1 and spread else None
            yield "means", name, beside_training(now, float(mean)) | {"shift": shift}


class CrossKind(HistogramKind):
    """A column is binned if it holds numbers, unless it is also named as categorical."""

    name, takes, numeric, pairs = "cross", "single values, such as strings or numbers", False, True
    setting = Setting((), "crossedCols", PAIRS, Role.FEATURES, "pairs of columns whose values count together")

    def accepts(self, dtype: pa.DataType) -> bool:
        return not pa.types.is_nested(dtype)

    def groups(self, spec: Spec) -> list[FeatureGroup]:
        return [
            FeatureGroup(f"{self.name}:{pair}", self, self.name, split_pair(pair)) for pair in getattr(spec, self.name)
        ]


class InteractionKind(CrossKind):
    """Pairs that are counted, and scored only under fitted weights. Added as they are, they would count much twice."""

    name = "interactions"
    setting = Setting(
        (), "interactionCols", PAIRS, Role.TUNING, "pairs that only fitted weights use; tuning finds them"
    )

    def build(self, statistic: Histogram, context: Context) -> tuple[Encoder, Table]:
        grid, nothing = Grid(statistic, [None, None]), statistic.take(np.zeros(0, int))
        return HistogramEncoder(nothing, context, grid), HistogramTable([], np.zeros(len(statistic.classes)), grid)


class HistogramAccumulator:
    def __init__(self, context: Context) -> None:
        self._context, self._reported = context, _reported_columns(context)
        self._parts: list[Histogram] = []

    @property
    def nbytes(self) -> int:
        return sum(part.cells.nbytes + part.table_bytes for part in self._parts)

    def add(self, columns: Columns, labels: Labels, tally: Tally) -> None:
        names, parts = self._context.group.columns, self._parts
        shifts = [axis.shift for axis in parts[0].axes] if parts else [0] * len(names)
        categorical = _categorical(self._context)
        axes, keys = zip(*map(read_axis, _as_read(columns, self._context), categorical, shifts), strict=True)
        for name, own in zip(names, keys, strict=True):
            tally.add("missing_cells", name, name in self._reported and np.count_nonzero(own < 0))
        cells = np.array([*keys, labels.codes])
        rows = np.flatnonzero((cells >= 0).all(axis=0))
        weights = np.ones(len(labels.codes)) if labels.weights is None else labels.weights
        parts.append(Histogram(names, tuple(labels.classes), axes, cells, weights).take(rows))
        if sum(len(part.weights) for part in parts[1:]) > 2 * len(parts[0].weights):  # merging each would be quadratic
            self._parts = [Histogram.merge(parts)]

    def result(self, classes: Sequence[str]) -> Histogram:
        return Histogram.merge(self._parts)


class HistogramEncoder(Encoder):
    """The cells are keys, axes × rows. A row that is no evidence has -1 on every axis."""

    def __init__(self, histogram: Histogram, context: Context, named_by: Grid, known_cells: Grid | None = None) -> None:
        """With `known_cells`, a pair of values that training never saw together is an unseen category."""
        super().__init__(context)
        self.size, self._named_by, self._reported = len(named_by), named_by, _reported_columns(context)
        self._known_cells = CellIndex([known_cells]) if known_cells is not None and len(histogram.axes) > 1 else None
        self.indexes = list(map(AxisIndex, histogram.axes, _categorical(context)))

    def encode(self, columns: Columns, tally: Tally) -> Iterator[Ints]:
        keys = []
        for name, index, column in zip(self.group.columns, self.indexes, _as_read(columns, self.context), strict=True):
            found, missing = index.find(column)
            keys.append(found)
            if name in self._reported:
                tally.add("missing_cells", name, missing)
                tally.add("unseen_categories", name, np.count_nonzero(found < 0) - missing)
        yield self._as_cells(np.array(keys))

    def encode_row(self, values: Sequence[Any]) -> Ints | None:
        keys = [index.find_one(value) for index, value in zip(self.indexes, values, strict=True)]
        return None if None in keys else self._as_cells(np.array(keys)[:, None])

    def known_feature_count(self, cells: Ints) -> Ints:
        return (cells[0] >= 0).astype(np.int64)

    def feature_names(self, features: Ints) -> tuple[pa.Array, pa.Array]:
        """A feature is a cell of the grid that names the bins."""
        cells, which = np.unique(features, return_inverse=True)
        grid, columns, parts = self._named_by, self.group.columns, []
        for axis, bins in zip(grid.bins, np.unravel_index(cells, grid.shape or [1]), strict=False):
            parts.append(self.indexes[axis].bin_names(grid.bins[axis], bins))
        names = pa.array(map(" × ".join, zip(*parts, strict=True)), pa.large_string()).take(which)
        return pa.repeat(pa.scalar(" × ".join(columns), pa.large_string()), len(features)), names

    def _as_cells(self, keys: Ints) -> Ints:
        if index := self._known_cells:
            return np.where(index.find(keys)[:, 0] < index.size, keys, -1)
        return keys if len(keys) == 1 or not np.count_nonzero(keys < 0) else np.where(keys.min(axis=0) < 0, -1, keys)


def _as_read(columns: Columns, context: Context) -> Columns:
    """Booleans are categories, except in a column that is named as numeric."""
    return [
        column.cast(pa.float64()) if pa.types.is_boolean(column.type) and _is_numeric(name, context.spec) else column
        for name, column in zip(context.group.columns, columns, strict=True)
    ]


def _is_numeric(name: str, spec: Spec) -> bool:
    return any(group.kind.numeric and name in group.columns for group in spec.groups)


def _categorical(context: Context) -> list[bool]:
    return [name in context.spec.categorical for name in context.group.columns]


def scored_elsewhere(context: Context) -> list[bool]:
    """Which columns of a pair also have a family of their own, or are in an earlier pair."""
    if not context.group.kind.pairs:
        return [False]
    if context.group.kind.setting.role is Role.TUNING:  # tuning pairs only columns that have a family
        return [True, True]
    groups = context.spec.groups
    others = [*groups[: groups.index(context.group)], *(group for group in groups if not group.kind.pairs)]
    return [any(name in group.columns for group in others) for name in context.group.columns]


def _reported_columns(context: Context) -> list[str]:
    """The columns whose skipped cells this group counts, so that each is counted once."""
    return [name for name, other in zip(context.group.columns, scored_elsewhere(context), strict=True) if not other]


def _draw(histogram: Histogram, classes: Ints, random: "np.random.Generator") -> Columns:
    """Each row gets the keys of a training row of its class, or of any class if its own has none."""
    if not histogram.weights.sum():
        return [pa.nulls(len(classes), pa.float64())] * len(histogram.axes)
    order = np.argsort(histogram.cells[-1], kind="stable")
    running, sizes = histogram.weights[order].cumsum(), histogram.class_weights
    starts, spans = np.where(sizes > 0, sizes.cumsum() - sizes, 0), np.where(sizes > 0, sizes, running[-1])
    points = starts[classes] + random.random(len(classes)) * spans[classes]
    entries = order[np.searchsorted(running[:-1], points, "right")]
    drawn = []
    for axis, keys in zip(histogram.axes, histogram.cells, strict=False):
        values = pa.array(axis.numbers)
        if len(axis.texts):
            values = pa.concat_arrays([values.cast(pa.string()), axis.texts.cast(pa.string())])
        drawn.append(values.take(keys[entries]))
    return drawn
