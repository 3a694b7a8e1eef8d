"""Numeric columns, whose statistic is their moments: Gaussian measurements and Poisson counts."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from spark_nb.core.arrays import Floats, Ints
from spark_nb.core.columns.numbers import read_numbers
from spark_nb.core.columns.types import is_number
from spark_nb.core.families import gaussian, poisson
from spark_nb.core.families.base import Context, Table
from spark_nb.core.kinds.base import ColumnKind, Columns, Draw, Encoder, Labels, beside_training
from spark_nb.core.setting_types import COLUMNS
from spark_nb.core.settings import Role, Setting
from spark_nb.core.spec import FeatureGroup, Spec
from spark_nb.core.stats import Moments, Tally, merge


class NumberEncoder(Encoder):
    """The cells are a matrix of columns × rows, with NaN for each missing one."""

    def __init__(self, context: Context, counts: bool = False) -> None:
        super().__init__(context)
        self.width, self._counts = len(context.group.columns), counts

    def encode(self, columns: Columns, tally: Tally) -> Iterator[Floats]:
        yield read_numbers(columns, self.group.columns, tally, self._counts)

    def encode_row(self, values: Sequence[Any]) -> Floats | None:
        least = 0 if self._counts else -(2**53)
        if all(value is None or (type(value) in (int, float) and least <= value <= 2**53) for value in values):
            return np.array([[math.nan if value is None else value] for value in values], np.float64)
        return None

    def known_feature_count(self, cells: Floats) -> Ints:
        return (~np.isnan(cells)).sum(axis=0)

    def feature_names(self, features: Ints) -> tuple[pa.Array, pa.Array]:
        names = pa.array(self.group.columns, pa.large_string()).take(features)
        return names, names


class MomentAccumulator:
    nbytes = 0

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._moments: list[Moments] = []

    def add(self, columns: Columns, labels: Labels, tally: Tally) -> None:
        start = 0
        for values in self._encoder.encode(columns, tally):
            rows = slice(start, start := start + values.shape[1])
            weights = None if labels.weights is None else labels.weights[rows]
            self._moments = [merge([Moments.of(values, labels.codes[rows], weights, labels.classes), *self._moments])]

    def result(self, classes: Sequence[str]) -> Moments:
        return self._moments[0]


@dataclass(eq=False)
class NumericKind(ColumnKind):
    """All columns of one such kind are one group, so that thousands of them are one matrix."""

    name: str
    param: str
    doc: str
    family: Callable[[Moments, Context], Any]  # gives a table that can also `draw`
    counts: bool = False  # whether the values are counts, and so whole and never negative

    takes, numeric = "numbers", True

    def __post_init__(self) -> None:
        self.setting = Setting((), self.param, COLUMNS, Role.FEATURES, self.doc)

    def accepts(self, dtype: pa.DataType) -> bool:
        return is_number(dtype)

    def groups(self, spec: Spec) -> list[FeatureGroup]:
        return [FeatureGroup(self.name, self, self.name, tuple(sorted(getattr(spec, self.name))))]

    def accumulator(self, context: Context, first_scan: None) -> MomentAccumulator:
        return MomentAccumulator(NumberEncoder(context, self.counts))

    def build(self, statistic: Moments, context: Context) -> tuple[Encoder, Table]:
        return NumberEncoder(context, self.counts), self.family(statistic, context)

    def sampler(self, statistic: Moments, context: Context) -> Draw:
        return partial(_draw, self.family(statistic, context), pa.int64() if self.counts else pa.float64())

    def present_weight(self, statistic: Moments, group: FeatureGroup) -> Floats:
        return statistic.weight.sum(axis=0)

    def drift(self, statistic: Moments, context: Context, scored: Tally) -> Iterator[tuple[str, str, dict[str, Any]]]:
        if self.counts:
            return
        spreads = np.sqrt(gaussian.overall_variance(statistic))
        for name, mean, spread in zip(context.group.columns, statistic.pooled()[1], spreads, strict=True):
            if (count := scored.of("filled_rows", name)) and np.isfinite(now := scored.of("sum", name) / count):
                shift = float((now - mean) / spread) if spread else None  # in training standard deviations
                yield "means", name, beside_training(now, mean) | {"shift": shift}


def _draw(table: Any, dtype: pa.DataType, classes: Ints, random: "np.random.Generator") -> Columns:
    return [pa.array(values, from_pandas=True).cast(dtype) for values in table.draw(classes, random)]


GAUSSIAN = NumericKind("gaussian", "gaussianCols", "columns of measurements", gaussian.table)
POISSON = NumericKind("poisson", "poissonCols", "columns of counts", poisson.table, counts=True)
