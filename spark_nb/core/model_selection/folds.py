"""Models that have not seen one fold of the sample. Each row is counted once, under its fold and its class.

Where the model holds more than the sample, the sample's statistics are subtracted from the model's, and the difference
joins every fold's model. That needs no other scan, and serves both a large input and the new rows of an update.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from spark_nb.core import stats
from spark_nb.core.aggregation.pruning import VocabularyFilter
from spark_nb.core.aggregation.sufficient_stats import CLASSES, TALLY, SufficientStats
from spark_nb.core.arrays import Flags, Floats, Ints
from spark_nb.core.kinds.text import term_orders
from spark_nb.core.model.calibration import Calibration
from spark_nb.core.model.classifier import Classifier, contexts
from spark_nb.core.model_selection.sample import TuningSample
from spark_nb.core.spec import Spec
from spark_nb.core.stats import Counts, Moments, Tally
from spark_nb.core.stats.histogram import Histogram
from spark_nb.core.stats.remainder import Remainder
from spark_nb.core.stats.shards import frequent_first
from spark_nb.core.weighting import components_of

HELD_OUT_ROWS = 30_000  # enough to fit a few hundred numbers
_MOST_SCORES = 1 << 21  # held-out rows × classes
_RESIDUE = 1e-9  # what a subtraction leaves of a sum, at most, where it should leave nothing


class OutOfFoldScores(NamedTuple):
    """Rows as a model that never saw them scores them."""

    scores: Floats  # rows × classes
    lengths: Floats
    truth: Ints
    weights: Floats  # they sum to the effective number of rows

    def take(self, rows: Any) -> "OutOfFoldScores":
        return OutOfFoldScores(self.scores[rows], self.lengths[rows], self.truth[rows], self.weights[rows])

    def under(self, calibration: Calibration, classes: Sequence[str]) -> "OutOfFoldScores":
        scores = self.scores * calibration.scale(self.lengths)[:, None] + calibration.offsets_of(classes)
        return self._replace(scores=np.where(self.lengths[:, None] > 0, scores, self.scores))


class ComponentScores(NamedTuple):
    """The same rows as each component scores them."""

    prior: OutOfFoldScores  # its scores are the log prior
    scores: Floats  # rows × classes × components, centred over the classes
    names: list[tuple[str, str]]  # each component's group and name
    standardised: Flags

    def plus(self, other: "ComponentScores") -> "ComponentScores":
        scores, flags = np.dstack([self.scores, other.scores]), np.append(self.standardised, other.standardised)
        return ComponentScores(self.prior, scores, self.names + other.names, flags)

    def where(self, wanted: Callable[[str, str], bool]) -> "ComponentScores":
        """The components that are wanted, by their group and name."""
        kept = [index for index, name in enumerate(self.names) if wanted(*name)]
        scores = self.scores.take(kept, axis=2)
        return ComponentScores(self.prior, scores, [self.names[index] for index in kept], self.standardised[kept])


class Fold:
    """Held-out rows, and the statistics of other rows. It reads the rows once for all the specs that it scores."""

    def __init__(self, rest: SufficientStats, rows: TuningSample) -> None:
        """`rest` is already pruned."""
        self._rest, self.rows, self.table_bytes = rest, rows, rest.table_bytes
        self._cells: dict[tuple[object, ...], tuple[list[list[Any]], Floats]] = {}
        # A class that only the held-out rows have is impossible, and one that they lack is of no concern here.
        self._indices = rest.classes.indices_of(rows.classes.texts)

    def score(self, spec: Spec) -> tuple[Floats, Floats]:
        """Rows × classes under plain Naive Bayes, and each row's length."""
        model, rows = Classifier(spec, self._rest, few_rows=True), len(self.rows.truth)
        if (reading := (spec.term_weight, spec.model_type == "bernoulli", spec.subwords)) not in self._cells:
            cells = list(map(list, model.encode(self.rows.features, Tally())))
            self._cells[reading] = cells, model.joint_log_likelihood(cells, rows, measured=True)[1]
        cells, lengths = self._cells[reading]
        joint = model.joint_log_likelihood(cells, rows)[0]
        joint[~np.isfinite(joint.max(axis=1))] = model.log_prior
        return np.column_stack([joint, np.full(rows, -np.inf)])[:, self._indices], lengths

    def score_components(self, spec: Spec, tables: str) -> tuple[Floats, Floats, list[tuple[str, str, bool]]]:
        """Rows × classes × components, each row's length, and each component's group, name and scaling."""
        self._cells.clear()
        blocks, names, lengths = [], [], np.zeros(len(self.rows.truth))
        for statistic, context in contexts(spec, self._rest, few_rows=True):
            components = components_of(statistic, context, tables)
            columns = [self.rows.features[name].combine_chunks() for name in context.group.columns]
            chunks = list(components.encoder.encode(columns, Tally()))
            lengths += np.concatenate([components.encoder.known_feature_count(cells) for cells in chunks])
            scores = np.concatenate([components.scores(cells) for cells in chunks])
            scores = np.maximum(scores - scores.max(axis=1, keepdims=True), -1e12)
            blocks.append((scores - scores.mean(axis=1, keepdims=True)).astype(np.float32)[:, self._indices])
            names += [(context.group.key, name, components.standardised) for name in components.names]
        return np.dstack(blocks), lengths, names

    def log_prior(self, spec: Spec) -> Floats:
        rows = self._rest.statistics[CLASSES].aligned(self._rest.classes.texts).class_weights + spec.prior_smoothing
        return np.tile(np.append(np.log(rows / rows.sum()), -np.inf)[self._indices], (len(self.rows.truth), 1))


class Folds:
    """The folds of one sample, counted under one spec."""

    def __init__(self, folds: Sequence[Fold], class_shares: Floats | None = None) -> None:
        """With `class_shares`, the rows are reweighted to that mix of classes."""
        self._folds, parts = folds, [fold.rows for fold in folds]
        names = ("truth", "weights", "copies", "folds")
        joined: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        rows = parts[0]._replace(**joined)
        if class_shares is not None:
            sizes = np.bincount(rows.truth, rows.weights, len(class_shares))
            rows = rows._replace(weights=rows.weights * class_shares[rows.truth] / sizes[rows.truth])
        self.classes, self.truth, self.weights = rows.classes, rows.truth, rows.evidence()
        self.row_count, self.table_bytes = int(rows.copies.sum()), folds[0].table_bytes

    def column(self, name: str) -> Any:
        return pa.concat_arrays([fold.rows.features[name].combine_chunks() for fold in self._folds])

    def score(self, spec: Spec) -> OutOfFoldScores:
        scores, lengths = map(np.concatenate, zip(*(fold.score(spec) for fold in self._folds), strict=True))
        return OutOfFoldScores(scores, lengths, self.truth, self.weights)

    def score_components(self, spec: Spec, tables: str) -> ComponentScores:
        scores, lengths, names = zip(*(fold.score_components(spec, tables) for fold in self._folds), strict=True)
        log_prior = np.concatenate([fold.log_prior(spec) for fold in self._folds])
        prior = OutOfFoldScores(log_prior, np.concatenate(lengths), self.truth, self.weights)
        standardised = np.array([flag for *_, flag in names[0]])
        return ComponentScores(prior, np.concatenate(scores), [name[:2] for name in names[0]], standardised)


def make_folds(
    sample: TuningSample, spec: Spec, whole: SufficientStats | None = None, most_rows: int = HELD_OUT_ROWS
) -> list[Fold]:
    """As many folds as give `most_rows`. `whole` are the statistics of a model that holds the sample among its rows."""
    texts, count, held = sample.classes.texts, len(sample.classes), dict(_held_out(sample, most_rows))
    if spec.term_weight == "tfidf" and not whole:  # the IDF must not see the fold either, so each needs its own count
        others = {fold: sample.take(np.flatnonzero(sample.folds != fold)) for fold in held}
        return [Fold(others[fold].aggregate(spec, texts, others[fold].truth), rows) for fold, rows in held.items()]
    outside = int(sample.folds.max()) + 1  # the number under which the rows beyond the sample are kept
    labels = list(map(str, range((outside + 1) * count)))
    by_fold = sample.aggregate(spec, labels, sample.folds * count + sample.truth, whole).statistics
    del by_fold[TALLY]
    for key, part in by_fold.items() if whole else ():
        assert whole
        beyond, ours = labels[outside * count :], np.array(part.classes, int) % count
        total = whole.statistics[key].regrouped(beyond, sample.classes.indices_of(whole.statistics[key].classes))
        by_fold[key] = stats.merge([part, _subtract(total, part.regrouped(beyond, ours))])
    vocabularies = (group for group in spec.groups if group.kind.open_vocabulary)
    # Every word is listed, as the components of text take their scale and their subwords from all of them.
    needed = {g.key: (term_orders(by_fold[g.key].terms, spec) == 0) & g.kind.prunable for g in vocabularies}
    return [Fold(_without(by_fold, needed, fold, sample, spec), rows) for fold, rows in held.items()]


def fresh_fold(sample: TuningSample, whole: SufficientStats, most_rows: int) -> Fold:
    """For rows that the model has never counted. `whole` is already pruned."""
    return Fold(whole, sample.take(np.arange(min(len(sample.truth), _most_rows(sample, most_rows)))))


def _most_rows(sample: TuningSample, most: int) -> int:
    return min(most, _MOST_SCORES // len(sample.classes))


def _held_out(sample: TuningSample, most: int) -> Iterator[tuple[int, TuningSample]]:
    left = _most_rows(sample, most)
    for fold in np.unique(sample.folds).tolist():
        if left > 0:
            rows = np.flatnonzero(sample.folds == fold)[:left]
            left -= len(rows)
            yield fold, sample.take(rows)


def _without(
    by_fold: dict[str, Any], needed: dict[str, Flags], fold: int, sample: TuningSample, spec: Spec
) -> SufficientStats:
    """The pruned statistics of all other folds. Of the terms, only those that this fold needs are listed."""
    texts, kinds = sample.classes.texts, {group.key: group.kind for group in spec.groups}
    its_fold, its_class = np.divmod(np.array(by_fold[CLASSES].classes, int), len(texts))
    present = np.unique(its_class[(its_fold != fold) & (by_fold[CLASSES].class_weights > 0)])
    renumbered = np.full(len(texts), -1)
    renumbered[present] = np.arange(len(present))
    statistics, remainders = {}, {}
    for key, part in by_fold.items():
        its_fold, its_class = np.divmod(np.array(part.classes, int), len(texts))
        indices = np.where(its_fold == fold, -1, renumbered[its_class])
        statistics[key] = rest = part.regrouped([texts[k] for k in present], indices)
        if key in needed:
            keep = np.diff(rest.matrix.indptr) > 0
            if kinds[key].prunable and spec.prunes:
                keep &= VocabularyFilter.within(rest, spec).keeps(rest, spec)
            wanted = part.documents @ (its_fold == fold).astype(np.float64) > 0
            statistics[key], remainders[key] = Remainder.split(rest, wanted | needed[key], keep)
            statistics[key] = frequent_first(statistics[key])
    return SufficientStats(sample.classes.type_name, statistics, remainders)


def _subtract(whole: Any, part: Any) -> Any:
    """A merge with negative weights, after which what rounding left of an emptied cell is cleared."""
    rest = stats.merge([whole, part.scaled(-1.0)])
    if isinstance(rest, Counts):
        least = _RESIDUE * part.class_weights.max(initial=0)
        totals, documents = rest.totals.copy(), rest.documents.copy()
        gone = documents.data <= least
        totals.data, documents.data = np.where(gone, 0, np.maximum(totals.data, 0)), np.where(gone, 0, documents.data)
        class_weights = np.where(rest.class_weights > least, rest.class_weights, 0)
        return Counts.of_matrices(
            rest.terms, rest.classes, totals, documents, class_weights, width=rest.width, form=rest.form
        )
    if isinstance(rest, Histogram):
        return rest.take(np.flatnonzero(rest.weights > _RESIDUE * part.weights.max(initial=0)))
    if isinstance(rest, Moments):
        whole = whole.aligned(rest.classes)
        left = rest.weight > _RESIDUE * whole.weight
        spread = left & (rest.squares > _RESIDUE * whole.squares)
        return replace(rest, weight=rest.weight * left, mean=rest.mean * left, squares=rest.squares * spread)
    return rest
