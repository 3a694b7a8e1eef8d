"""Weighted Naive Bayes. A group of columns offers several log-tables, its components, and scores by their weighted sum.

Every component is derived from the counts alone, so the sum is still one log-table that updates and explains itself.
"""

from collections.abc import Callable
from typing import Any

from spark_nb.core.families.base import Context
from spark_nb.core.weighting.base import ColumnComponents, Components, OwnTable
from spark_nb.core.weighting.bins import CategoryComponents, HistogramComponents
from spark_nb.core.weighting.text import TextComponents

__all__ = ["ALL", "OWN", "Components", "components_of"]

OWN, ALL = "own", "all"  # which tables get weights: those that the settings describe, or all that the counts give
_MOST_COLUMN_WEIGHTS = 200
_BY_KIND: dict[str, Callable[[Any, Context], Components]] = {
    "text": TextComponents,
    "categorical": CategoryComponents,
    "histogram": HistogramComponents,
    "cross": HistogramComponents,
}


def components_of(statistic: Any, context: Context, tables: str) -> Components:
    """A kind that has no components of its own gets a weight for its usual table, or for each column of it."""
    kind = context.group.kind
    if kind.name == "interactions":
        return HistogramComponents(statistic, context)
    if tables == ALL and kind.name in _BY_KIND:
        return _BY_KIND[kind.name](statistic, context)
    if kind.name in ("gaussian", "poisson") and len(context.group.columns) <= _MOST_COLUMN_WEIGHTS:
        return ColumnComponents(statistic, context)
    return OwnTable(statistic, context)
