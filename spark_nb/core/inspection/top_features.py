"""What sets each class apart from the others."""

from typing import Any

import numpy as np

from spark_nb.core.columns.axes import AxisIndex
from spark_nb.core.families.discrete import without_gaps
from spark_nb.core.families.grid import Grid
from spark_nb.core.families.histogram import quantile_bins
from spark_nb.core.model.calibration import Calibration, column_key
from spark_nb.core.model.classifier import contexts
from spark_nb.core.model.state import ModelState
from spark_nb.core.stats import Counts, Moments
from spark_nb.core.stats.counts import by_term
from spark_nb.core.stats.histogram import Histogram
from spark_nb.core.stats.moments import ratio
from spark_nb.core.text.vocabulary import JOINER

_PSEUDO_ROWS = 20
_BINS_SHOWN = 24


def top_features(state: ModelState, count: int) -> list[list[dict[str, Any]]]:
    """For each class, the terms and categories that tell most for it."""
    found: list[list[dict[str, Any]]] = [[] for _ in state.pruned_stats.classes.texts]
    for statistic, context in contexts(state.spec, state.pruned_stats):
        if isinstance(statistic, Counts):
            for features, more in zip(found, _ranked(without_gaps(statistic), count), strict=True):
                features += [{"column": context.group.columns[0], **feature} for feature in more]
    return [sorted(features, key=lambda f: (-f["log_odds"], f["feature"]))[:count] for features in found]


def numeric_columns(state: ModelState) -> list[dict[str, Any]]:
    """Each class's mean and standard deviation in each numeric column, the best separated columns first."""
    found = []
    for moments, context in contexts(state.spec, state.pruned_stats):
        group = context.group
        if isinstance(moments, Moments):
            names = group.columns if group.kind.numeric else [f"{group.columns[0]}[{i}]" for i in range(moments.width)]
            squares = moments.pooled()[2]
            between = ratio(squares - moments.squares.sum(axis=0), squares)
            deviations = np.sqrt(ratio(moments.squares, moments.weight))
            if group.family == "gaussian":  # as the model has them, with its floor
                table: Any = group.kind.build(moments, context)[1]
                deviations[:, table.used] = np.sqrt(table.variance)
            found += [
                {"column": name, "family": group.family, "variance_explained": float(between[at])}
                | {"rows": moments.weight[:, at].tolist(), "mean": moments.mean[:, at].tolist()}
                | {"deviation": deviations[:, at].tolist()}
                for at, name in enumerate(names)
            ]
    return sorted(found, key=lambda column: -column["variance_explained"])


def histograms(state: ModelState) -> list[dict[str, Any]]:
    """For each histogram column: the edges of up to 24 quantile bins, and each class's share of its rows in each."""
    found = []
    for histogram, context in contexts(state.spec, state.pruned_stats):
        if isinstance(histogram, Histogram) and not context.group.kind.pairs and len(histogram.weights):
            (axis,), bins = histogram.axes, quantile_bins(histogram, 0, _BINS_SHOWN // 2, tails=True)
            counts = Grid(histogram, [bins]).counts(histogram).toarray()
            inner = AxisIndex(axis, categorical=False).edges[np.flatnonzero(np.diff(bins))]
            edges = [float(axis.numbers[0]), *inner.tolist(), float(axis.numbers[-1])]
            shares = ratio(counts, counts.sum(axis=0)).T.tolist()
            found.append({"column": context.group.columns[0], "edges": edges, "shares": shares})
    return found


def column_weights(state: ModelState) -> list[dict[str, Any]]:
    """Each column and pair with its fitted weights, the weightiest first. Empty if the model has none.

    The components' scales differ, so `weight` sums them up as how far the column typically moves the log-odds.
    """
    fit, found = state.metadata.calibration or Calibration(), dict[str, Any]()
    for group in state.spec.groups:
        for name, weight in fit.weights.get(group.key, {}).items():
            key = column_key(group.key, name)
            column = (
                name
                if name in group.columns and key != group.key
                else (" × " if group.kind.pairs else ", ").join(group.columns)
            )
            entry = found.setdefault(key, {"column": column, "weight": fit.influence.get(key, 0.0), "components": {}})
            entry["components"][name] = weight
    return sorted(found.values(), key=lambda entry: -entry["weight"])


def _ranked(counts: Counts, count: int) -> list[list[dict[str, Any]]]:
    """How far meeting a term moves the log-odds of the class against the others.

    Every term is first given a few rows that fall as the classes do. They outweigh a one-off typo. A stop word
    falls that way by itself.
    """
    by_class, everywhere, found = counts.documents.tocsc(), by_term(counts.documents), []
    for index, share in enumerate(ratio(counts.class_weights, counts.class_weights.sum(keepdims=True))):
        span = slice(by_class.indptr[index], by_class.indptr[index + 1] if share < 1 else 0)
        terms, inside = by_class.indices[span], by_class.data[span]
        outside = np.maximum(everywhere[terms] - inside, 0)
        log_odds = np.log((inside / share + _PSEUDO_ROWS) / (outside / (1 - share) + _PSEUDO_ROWS))
        best = [at for at in np.argsort(-log_odds, kind="stable")[:count] if log_odds[at] > 0]
        names = [counts.terms[terms[at]].as_py().replace(JOINER, " ") for at in best]
        found.append(
            [
                {"feature": name, "log_odds": float(log_odds[at]), "rows": float(inside[at])}
                for name, at in zip(names, best, strict=True)
            ]
        )
    return found
