"""P(value | class) = (n + α) / (the class's non-missing rows + α·V)

A cell is a document of one term, so this is the multinomial, whose total is then the number of rows.
"""

from functools import partial

import numpy as np
import pyarrow as pa

from spark_nb.core.arrays import Ints
from spark_nb.core.columns.categories import CategoryReader
from spark_nb.core.families import multinomial
from spark_nb.core.families.base import Context, Table
from spark_nb.core.families.discrete import TermSampler
from spark_nb.core.kinds.base import Columns, Draw
from spark_nb.core.kinds.terms import TermKind, in_term_order
from spark_nb.core.setting_types import COLUMNS
from spark_nb.core.settings import Role, Setting
from spark_nb.core.spec import FeatureGroup, Spec
from spark_nb.core.stats import Counts


class CategoricalKind(TermKind):
    name, takes, unseen_event = "categorical", "single values, such as strings or dates", "unseen_categories"
    setting = Setting((), "categoricalCols", COLUMNS, Role.FEATURES, "columns of categories")

    def accepts(self, dtype: pa.DataType) -> bool:
        return not pa.types.is_nested(dtype)

    def groups(self, spec: Spec) -> list[FeatureGroup]:
        return [FeatureGroup(f"category:{name}", self, self.name, (name,)) for name in spec.categorical]

    def reader(self, context: Context) -> CategoryReader:
        return CategoryReader(context.group.columns[0], context.spec)

    def table(self, counts: Counts, context: Context) -> Table:
        return multinomial.table(counts, context)

    def sampler(self, statistic: Counts, context: Context) -> Draw:
        counts = in_term_order(statistic)
        pseudo_counts = np.full(len(counts.classes), context.spec.smoothing)
        return partial(_draw, TermSampler(counts, pseudo_counts, counts.totals, None))


def _draw(sampler: TermSampler, classes: Ints, random: np.random.Generator) -> Columns:
    if not len(sampler.terms):
        return [pa.nulls(len(classes), pa.string())]
    features = sampler.draw(classes, random).features
    return [sampler.terms.take(np.maximum(features, ~features)).cast(pa.string())]
