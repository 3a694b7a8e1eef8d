"""A whole kind of column in one file, with a statistic of its own: whether a number is odd or even."""

import json
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

from spark_nb.core.families.base import SparseRows
from spark_nb.core.kinds.base import ColumnKind, Encoder
from spark_nb.core.setting_types import COLUMNS
from spark_nb.core.settings import Role, Setting
from spark_nb.core.spec import FeatureGroup
from spark_nb.core.stats import Statistic


@dataclass(frozen=True)
class Parities(Statistic):
    KIND, table_bytes = "Parities", 0

    classes: tuple
    counts: np.ndarray  # classes × (even, odd)

    @classmethod
    def merge(cls, parts):
        classes = tuple(sorted({label for part in parts for label in part.classes}))
        return cls(classes, sum(part.aligned(classes).counts for part in parts))

    def scaled(self, factor):
        return replace(self, counts=self.counts * factor)

    def regrouped(self, classes, indices):
        return Parities(tuple(classes), (indices == np.arange(len(classes))[:, None]) @ self.counts)

    def to_arrow(self):
        return pa.table({"count": self.counts.ravel()}, metadata={"facts": json.dumps(self.classes)})

    @classmethod
    def from_arrow(cls, table):
        return cls(tuple(json.loads(table.schema.metadata[b"facts"])), table["count"].to_numpy().reshape(-1, 2))


class ParityEncoder(Encoder):
    def encode(self, columns, tally):
        yield columns[0].to_numpy() % 2

    def known_feature_count(self, cells):
        return np.ones(len(cells))

    def feature_names(self, features):
        names = pa.array(["even", "odd"], pa.large_string()).take(features)
        return pa.array(self.group.columns * len(features), pa.large_string()), names


@dataclass
class ParityTable:
    log_probability: np.ndarray

    def log_likelihood(self, cells):
        return self.log_probability.T[cells]

    def contributions(self, cells, first, second):
        values = self.log_probability[first, cells] - self.log_probability[second, cells]
        return SparseRows(values, cells, np.arange(len(cells) + 1))


class ParityAccumulator:
    nbytes = 0

    def __init__(self):
        self.parts = []

    def add(self, columns, labels, tally):
        cells = labels.codes * 2 + columns[0].to_numpy() % 2
        counts = np.bincount(cells, labels.weights, 2 * len(labels.classes))
        self.parts = [Parities.merge([*self.parts, Parities(tuple(labels.classes), counts.reshape(-1, 2) * 1.0)])]

    def result(self, classes):
        return self.parts[0]


class ParityKind(ColumnKind):
    name, takes = "parity", "integers"
    setting = Setting((), "parityCols", COLUMNS, Role.FEATURES, "columns of which only the parity counts")

    def accepts(self, dtype):
        return pa.types.is_integer(dtype)

    def groups(self, spec):
        return [FeatureGroup(f"parity:{name}", self, "parity", (name,)) for name in spec.parity]

    def accumulator(self, context, first_scan):
        return ParityAccumulator()

    def build(self, statistic, context):
        return ParityEncoder(context), ParityTable(np.log(smoothed(statistic, context)))

    def sampler(self, statistic, context):
        return partial(draw, smoothed(statistic, context)[:, 1])

    def present_weight(self, statistic, group):
        return [statistic.counts.sum()]


def smoothed(statistic, context):
    counts = statistic.counts + context.spec.smoothing
    return counts / counts.sum(axis=1, keepdims=True)


def draw(odd, classes, random):
    return [pa.array(random.binomial(1, odd[classes]))]
