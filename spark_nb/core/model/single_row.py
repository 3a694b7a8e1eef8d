"""Scores one row of plain Python values, for which Arrow's fixed costs would be most of the time."""

from collections.abc import Iterable
from typing import Any

from spark_nb.core.columns.frames import to_table
from spark_nb.core.model.classifier import Classifier
from spark_nb.core.model.posterior import Posterior
from spark_nb.core.stats import Tally


def single_row_posterior(classifier: Classifier, row: dict[str, Any]) -> Posterior | None:
    """None unless the row names each column as the model does. A cell that needs converting takes a table's way."""
    cells: list[Iterable[Any]] = []
    as_table = None
    for encoder, _ in classifier.groups:
        try:
            values = [row[name] for name in encoder.group.columns]
        except KeyError:
            return None
        if (encoded := encoder.encode_row(values)) is not None:
            cells.append((encoded,))
        else:
            as_table = as_table or classifier.encode(to_table([row], classifier.spec), Tally())
            cells.append(as_table[len(cells)])
    return classifier.posterior(cells, 1)
