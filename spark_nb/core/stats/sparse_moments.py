"""The moments of sparse vectors, without making any row dense."""

from collections.abc import Sequence

import numpy as np

from spark_nb.core.arrays import Floats, Ints
from spark_nb.core.stats.moments import Moments, combine, ratio


@np.errstate(over="ignore", invalid="ignore")  # an overflow is reported when the table is built
def sparse_moments(
    cells: Ints, values: Floats, weights: Floats, class_weights: Floats, classes: Sequence[str], width: int
) -> Moments:
    """Each stored entry has its cell (class × width + slot), its value or NaN, and its row's weight.

    The stored values get centred sums, and all the zeros join them in one step of Chan's formula.
    """
    shape, seen = (len(classes), width), ~np.isnan(values)

    def by_cell(terms: Floats) -> Floats:
        return np.bincount(cells, terms, shape[0] * width).astype(np.float64, copy=False).reshape(shape)

    stored = by_cell(weights)
    # Where every row stores the slot, only the order of summing sets the two weights apart.
    zeros = np.where(stored < class_weights[:, None] * (1 - 1e-12), class_weights[:, None] - stored, 0)
    cells, values, weights = cells[seen], values[seen], weights[seen]
    weight = stored if seen.all() else by_cell(weights)
    guess = ratio(by_cell(weights * values), weight)
    centred = values - guess.take(cells)
    error = ratio(by_cell(weights * centred), weight)  # what rounding left in the first mean
    squares = np.maximum(by_cell(weights * centred * centred) - weight * error**2, 0)
    low, high = (np.where(zeros.any(axis=0), 0, none) for none in (np.inf, -np.inf))
    np.minimum.at(low, cells % width, values)
    np.maximum.at(high, cells % width, values)
    nothing = np.zeros(shape)
    return combine(
        Moments(tuple(classes), weight, guess + error, squares, low, high),
        Moments(tuple(classes), zeros, nothing, nothing, low, high),
    )
