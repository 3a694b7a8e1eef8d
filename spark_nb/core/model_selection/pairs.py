"""Which pairs of columns explain what a model of single columns gets wrong on held-out rows."""

from collections import Counter
from collections.abc import Collection, Iterator
from itertools import combinations

import numpy as np
from scipy.sparse import csc_matrix

from spark_nb.core.arrays import Floats, Ints
from spark_nb.core.columns.axes import read_axis
from spark_nb.core.evaluation.formulas import posterior_of
from spark_nb.core.families.histogram import quantile_bins
from spark_nb.core.model_selection.folds import Folds, OutOfFoldScores
from spark_nb.core.setting_types import join_pair
from spark_nb.core.spec import Spec
from spark_nb.core.stats.histogram import Histogram

_BINS, _MOST_CATEGORIES, _PSEUDO_ROWS = 8, 256, 3.0
_SIGNIFICANT = 3.0  # standard deviations of a pair's gain where there is nothing to explain
_MOST_PAIRS_OF_A_COLUMN = 4  # in one round. More would mostly explain the same errors again
_MOST_WORK = 3e8  # pairs × rows × classes


def rank_pairs(folds: Folds, held: OutOfFoldScores, spec: Spec, known: Collection[str], count: int) -> list[str]:
    """Up to `count` pairs beside the `known` ones, best first.

    With e the residual of a class, a cell gains ((Σe)² − Σe²) / (Σp(1 − p) + 3): the score test of an offset of its
    own, less what chance alone gives.
    """
    p = posterior_of(held.scores).probability
    errors = ((held.truth[:, None] == np.arange(p.shape[1])) - p) * held.weights[:, None]
    chance = errors**2 / np.maximum(held.weights, 1)[:, None]  # an entry can stand for several rows
    sums = np.hstack([errors, chance, p * (1 - p) * held.weights[:, None]])
    bins = dict(_binned_columns(folds, spec, held.weights))
    if len(bins) > (most := max(4, int(np.sqrt(2 * _MOST_WORK / p.size)))):
        bins = dict(sorted(bins.items(), key=lambda item: -_association(item[1], held))[:most])
    gains = {}
    for (one, a), (other, b) in combinations(bins.items(), 2):
        if join_pair([one, other]) not in known:
            gains[one, other] = _gain(np.where((a < 0) | (b < 0), -1, a * (b.max() + 1) + b), sums)
    chosen: list[str] = []
    uses: Counter[str] = Counter()
    for pair in sorted(gains, key=lambda pair: -gains[pair]):
        if gains[pair] > 0 and len(chosen) < count and max(uses[name] for name in pair) < _MOST_PAIRS_OF_A_COLUMN:
            chosen.append(join_pair(pair))
            uses.update(pair)
    return chosen


def _gain(cells: Ints, sums: Floats) -> float:
    """0 unless it is significant. A row whose cell is -1 takes no part."""
    present, cells = cells >= 0, np.maximum(cells, 0)
    if cells.max() >= len(cells):  # most cells are empty, and each would take a number for every class
        cells = np.unique(cells, return_inverse=True)[1]
    members = csc_matrix((present * 1.0, cells, np.arange(len(cells) + 1)))
    errors, chance, variance = np.hsplit(members @ sums, 3)
    variance += _PSEUDO_ROWS
    gain, deviation = ((errors**2 - chance) / variance).sum(), np.sqrt(2 * ((chance / variance) ** 2).sum())
    return float(gain) if gain > _SIGNIFICANT * deviation else 0.0


def _association(bins: Ints, held: OutOfFoldScores) -> float:
    """Pearson's χ² between a column and the label, less its degrees of freedom."""
    counts = csc_matrix((held.weights, (bins + 1, held.truth))).toarray()
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    return float(((counts - expected)[expected > 0] ** 2 / expected[expected > 0] - 1).sum())


def _binned_columns(folds: Folds, spec: Spec, weights: Floats) -> Iterator[tuple[str, Ints]]:
    """Each row's bin in each column of numbers, or of not too many categories. It is -1 for a missing cell."""
    numeric = [name for group in spec.groups if group.kind.numeric for name in group.columns]
    for name in sorted([*spec.categorical, *numeric]):
        axis, keys = read_axis(folds.column(name), name in spec.categorical)
        rows = np.flatnonzero(keys >= 0)
        if len(axis.texts) <= _MOST_CATEGORIES and axis.size > 1:
            axis, moved = axis.condensed(keys[rows], 2048)
            histogram = Histogram((name,), ("",), (axis,), np.array([moved[keys[rows]], 0 * rows]), weights[rows])
            yield name, np.append(quantile_bins(histogram, 0, _BINS)[moved], -1)[keys]
