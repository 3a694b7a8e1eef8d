"""What sets each class apart from the others."""

from typing import Any

import numpy as np

from spark_nb.core.families.discrete import without_gaps
from spark_nb.core.model.classifier import contexts
from spark_nb.core.model.state import ModelState
from spark_nb.core.stats import Counts, Moments
from spark_nb.core.stats.counts import by_term
from spark_nb.core.stats.moments import ratio
from spark_nb.core.text.vocabulary import JOINER

_PSEUDO_ROWS = 20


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
    parts = zip(contexts(state.spec, state.pruned_stats), state.classifier.groups, strict=True)
    for (moments, (_, group, *_)), part in parts:
        if isinstance(moments, Moments):
            names = group.columns if group.kind.numeric else [f"{group.columns[0]}[{i}]" for i in range(moments.width)]
            squares = moments.pooled()[2]
            between = ratio(squares - moments.squares.sum(axis=0), squares)
            deviations = np.sqrt(ratio(moments.squares, moments.weight))
            if group.family == "gaussian":  # as the model has them, with its floor
                deviations[:, part.table.used] = np.sqrt(part.table.variance)
            found += [
                {"column": name, "family": group.family, "variance_explained": float(between[at])}
                | {"rows": moments.weight[:, at].tolist(), "mean": moments.mean[:, at].tolist()}
                | {"deviation": deviations[:, at].tolist()}
                for at, name in enumerate(names)
            ]
    return sorted(found, key=lambda column: -column["variance_explained"])


def _ranked(counts: Counts, count: int) -> list[list[dict[str, Any]]]:
    """How far meeting a term moves the log-odds of the class against the others.

    Every term is first given a few rows that fall as the classes do. They outweigh a one-off typo. A stop word
    falls that way by itself.
    """
    by_class, everywhere, found = counts.documents.tocsc(), by_term(counts.documents), []
    for index, share in enumerate(ratio(counts.class_weights, counts.class_weights.sum())):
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
