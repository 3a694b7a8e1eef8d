"""P(value | class) = (n + α) / (the class's non-missing rows + α·V)

A cell is a document of one term, so this is the multinomial, whose total is then the number of rows.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from spark_nb.core import compute as pc
from spark_nb.core.arrays import Flags, Ints, ones
from spark_nb.core.columns.categories import CategoryReader
from spark_nb.core.families import multinomial
from spark_nb.core.families.base import Context, SparseRows, Table
from spark_nb.core.families.discrete import EncodedTerms, TermSampler
from spark_nb.core.kernels import PADDING
from spark_nb.core.kinds.base import Accumulator, Columns, Draw, Encoder
from spark_nb.core.kinds.terms import TermAccumulator, TermEncoder, TermKind, in_term_order
from spark_nb.core.setting_types import COLUMNS
from spark_nb.core.settings import Role, Setting
from spark_nb.core.spec import FeatureGroup, Spec
from spark_nb.core.stats import Counts
from spark_nb.core.text.canonical import loosen, unify
from spark_nb.core.text.vocabulary import Spans

_ONE_ENTRY, _PRESENT = np.array([0, 1]), np.ones(1, bool)


class CategoricalKind(TermKind):
    name, takes, unseen_event = "categorical", "single values, such as strings or dates", "unseen_categories"
    setting = Setting((), "categoricalCols", COLUMNS, Role.FEATURES, "columns of categories")

    def accepts(self, dtype: pa.DataType) -> bool:
        return not pa.types.is_nested(dtype)

    def groups(self, spec: Spec) -> list[FeatureGroup]:
        return [FeatureGroup(f"category:{name}", self, self.name, (name,)) for name in spec.categorical]

    def reader(self, context: Context, encoder: TermEncoder | None = None) -> CategoryReader:
        known = (encoder.terms, encoder.form) if encoder else ()
        return CategoryReader(context.group.columns[0], *known)

    def accumulator(self, context: Context, first_scan: Counts | None) -> Accumulator:
        return _CategoryAccumulator(self.reader(context), context)

    def is_sharded(self, group: FeatureGroup) -> bool:
        return True

    def shards(self, statistic: Counts, count: int) -> Iterator[tuple[int, Counts]]:
        return statistic.shards(count, by_value=True)

    def needed_terms(self, counts: Counts, requested: pa.Array, spec: Spec) -> Flags:
        return pc.is_in(loosen(counts.terms, typed=True), loosen(requested, typed=True)).to_numpy(zero_copy_only=False)

    def build(self, statistic: Counts, context: Context) -> tuple[Encoder, Table]:
        return super().build(statistic.respelled(unify), context)  # release 0.1 stored "1" and "1.0" apart

    def encoder(self, counts: Counts, context: Context, terms: pa.Array) -> Encoder:
        return CategoryEncoder(counts, context, terms)

    def table(self, counts: Counts, context: Context) -> Table:
        return multinomial.table(counts, context)

    def sampler(self, statistic: Counts, context: Context) -> Draw:
        counts = in_term_order(statistic)
        pseudo_counts = np.full(len(counts.classes), context.spec.smoothing)
        return partial(_draw, TermSampler(counts, pseudo_counts, counts.totals, None))


class _CategoryAccumulator(TermAccumulator):
    def result(self, classes: Sequence[str]) -> Counts:
        return super().result(classes).respelled(unify)


class CategoryEncoder(TermEncoder):
    def encode_row(self, values: Sequence[Any]) -> EncodedTerms | None:
        """Only a value in the model's own spelling takes this way."""
        if type(values[0]) not in (str, int) or not (text := str(values[0])).isprintable():
            return None
        data = np.frombuffer(text.encode() + bytes(PADDING), np.uint8)
        ids = self.reader.vocabulary.ids(Spans(data, np.array((0, len(data) - PADDING), np.int32)), add=False)
        return EncodedTerms(SparseRows(ones(1), ids, _ONE_ENTRY), _PRESENT) if ids[0] < self.size else None


def _draw(sampler: TermSampler, classes: Ints, random: "np.random.Generator") -> Columns:
    if not len(sampler.terms):
        return [pa.nulls(len(classes), pa.string())]
    features = sampler.draw(classes, random).features
    return [sampler.terms.take(np.maximum(features, ~features)).cast(pa.string())]
