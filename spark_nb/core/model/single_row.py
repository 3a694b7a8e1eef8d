"""Scores one row of plain Python values, for which Arrow's fixed costs would be most of the time."""

from collections.abc import Mapping
from typing import Any

from spark_nb.core.model.classifier import Classifier
from spark_nb.core.model.posterior import Posterior


def single_row_posterior(classifier: Classifier, row: Mapping[str, Any]) -> Posterior | None:
    """None if the row needs the conversions and checks that a table gets."""
    cells = []
    for encoder, _ in classifier.groups:
        try:
            values = [row[name] for name in encoder.group.columns]
        except KeyError:
            return None
        if (encoded := encoder.encode_row(values)) is None:
            return None
        cells.append((encoded,))
    return classifier.posterior(cells, 1)
