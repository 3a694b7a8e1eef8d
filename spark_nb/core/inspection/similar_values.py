"""Labels and categories that training keeps apart, though they may be one value in two spellings."""

import numpy as np
import pyarrow as pa

from spark_nb.core.model.state import ModelState
from spark_nb.core.text.canonical import loosen

_MOST_GROUPS = 10


def similar_values_of(state: ModelState) -> dict[str, list[list[str]]]:
    """By column, some groups of values that differ only in letter case, stray spaces or full-width forms."""
    columns = {state.spec.label: pa.array(state.stats.classes.texts, pa.string())}
    for group in state.spec.groups:
        if group.family == "categorical" and not (counts := state.stats.statistics[group.key]).form:
            columns[group.columns[0]] = counts.terms
    return {name: groups for name, values in columns.items() if (groups := _similar(values))}


def _similar(values: pa.Array) -> list[list[str]]:
    if (loose := loosen(values)).equals(values):
        return []
    ids = loose.dictionary_encode().indices.to_numpy()
    groups = np.flatnonzero(np.bincount(ids) > 1)[:_MOST_GROUPS]
    return sorted(sorted(values.filter(pa.array(ids == group)).to_pylist()) for group in groups)
