"""What sets each class apart from the others."""

from typing import Any

import numpy as np

from spark_nb.core.families.terms import by_term, without_gaps
from spark_nb.core.knowledge import Knowledge
from spark_nb.core.model import contexts
from spark_nb.core.stats import Counts, Moments
from spark_nb.core.stats.moments import ratio
from spark_nb.core.text.lexicon import JOINER

_PSEUDO_ROWS = 0.5  # Haldane's correction


def telling_features(knowledge: Knowledge, count: int) -> list[list[dict[str, Any]]]:
    """For each class, the terms and categories that tell most for it."""
    found: list[list[dict[str, Any]]] = [[] for _ in knowledge.kept.classes.texts]
    for statistic, context in contexts(knowledge.spec, knowledge.kept):
        if isinstance(statistic, Counts):
            for features, more in zip(found, _ranked(without_gaps(statistic), count), strict=True):
                features += [{"column": context.group.columns[0], **feature} for feature in more]
    return [sorted(features, key=lambda f: (-f["merit"], f["feature"]))[:count] for features in found]


def numeric_columns(knowledge: Knowledge) -> list[dict[str, Any]]:
    """Each class's mean and standard deviation in each numeric column, the best separated columns first."""
    found = []
    for moments, (_, group, *_) in contexts(knowledge.spec, knowledge.kept):
        if isinstance(moments, Moments):
            names = (
                group.columns if group.kind == "number" else [f"{group.columns[0]}[{i}]" for i in range(moments.width)]
            )
            squares = moments.pooled()[2]
            between = ratio(squares - moments.squares.sum(axis=0), squares)
            deviations = np.sqrt(ratio(moments.squares, moments.weight))
            found += [
                {"column": name, "family": group.family, "variance_explained": float(between[at])}
                | {"rows": moments.weight[:, at].tolist(), "mean": moments.mean[:, at].tolist()}
                | {"deviation": deviations[:, at].tolist()}
                for at, name in enumerate(names)
            ]
    return sorted(found, key=lambda column: -column["variance_explained"])


def _ranked(counts: Counts, count: int) -> list[list[dict[str, Any]]]:
    """The log-odds of holding a term, in the class against the others, count for less the fewer rows back them.

    Two standard errors come off, which sinks one-off typos. A stop word has support but hardly any log-odds, so
    support only enters as a logarithm.
    """
    by_class, everywhere, found = counts.documents.tocsc(), by_term(counts.documents), []
    for place, rows in enumerate(counts.rows):
        span = slice(by_class.indptr[place], by_class.indptr[place + 1])
        terms, inside = by_class.indices[span], by_class.data[span]
        outside = everywhere[terms] - inside
        cells = np.maximum([inside, rows - inside, outside, counts.rows.sum() - rows - outside], 0) + _PSEUDO_ROWS
        log_odds = np.log(cells[0] * cells[3] / (cells[1] * cells[2]))
        sure = log_odds - 2 * np.sqrt((1 / cells).sum(axis=0))
        merit = np.where(sure > 0, sure * np.log1p(inside), sure)
        best = [at for at in np.argsort(-merit, kind="stable")[:count] if log_odds[at] > 0]
        names = [counts.terms[terms[at]].as_py().replace(JOINER, " ") for at in best]
        found.append(
            [
                {"feature": name, "log_odds": float(log_odds[at]), "rows": float(inside[at]), "merit": float(merit[at])}
                for name, at in zip(names, best, strict=True)
            ]
        )
    return found
