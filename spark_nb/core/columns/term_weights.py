"""What a term's occurrences in one document are worth."""

import numpy as np

from spark_nb.core.arrays import Floats, Ints


def lognorm(counts: Floats | Ints, rows: Ints) -> Floats:
    """log(1 + count), scaled to unit Euclidean length within each row. One entry for each (row, term)."""
    return unit_length(np.log1p(counts, dtype=np.float64), rows)


def idf(holding: Floats, documents: float) -> Floats:
    """scikit-learn's default: as if one more document held every term, and never below 1."""
    return np.log((1 + documents) / (1 + holding)) + 1


def unit_length(values: Floats, rows: Ints) -> Floats:
    return values / np.sqrt(np.maximum(np.bincount(rows, values * values), 1e-300)).take(rows)
