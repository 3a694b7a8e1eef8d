"""What a term's occurrences in one document are worth."""

import numpy as np

from spark_nb.core.arrays import Floats, Ints


def lognorm(counts: Floats | Ints, rows: Ints) -> Floats:
    """log(1 + count), scaled to unit Euclidean length within each row. One entry for each (row, term)."""
    damped = np.log1p(counts, dtype=np.float64)
    return damped / np.sqrt(np.bincount(rows, damped * damped)).take(rows)
