"""Why a row got its class: the log-odds over the runner-up, taken apart into a sum."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from spark_nb.core import kernels
from spark_nb.core.arrays import Floats, Ints, offsets_of, positions_in_row
from spark_nb.core.model.classifier import Classifier
from spark_nb.core.model.posterior import Posterior
from spark_nb.core.stats import Tally

PRIOR, REST = "(prior)", "(rest)"
_MOST_TRACKED = 64


def explain_rows(model: Classifier, table: pa.Table, tally: Tally, count: int) -> Iterator[Posterior]:
    """As `Classifier.posteriors`, with the `count` weightiest features of each row in `explanation`."""
    for chunk in model.chunks(table, tally):
        cells = list(map(list, model.encode(chunk, tally)))
        posterior = model.posterior(cells, len(chunk))
        posterior.explanation = _explanation(model, cells, posterior, count)
        yield posterior


@np.errstate(invalid="ignore")  # without smoothing, log-odds can be infinite
def _explanation(model: Classifier, cells: Sequence[list[Any]], posterior: Posterior, count: int) -> pa.Array:
    rows, first, second = np.arange(len(posterior.predicted)), posterior.predicted, posterior.runner_up
    log_odds = posterior.relative[rows, first] - posterior.relative[rows, second]
    scale = model.calibration.scale(posterior.lengths) if model.calibration else np.ones(len(rows))
    prior = model.shift[first] - model.shift[second]
    complement = model.spec.model_type == "complement"
    if not complement:
        prior += scale * (model.joint_prior[first] - model.joint_prior[second])
    prior_alone = ~posterior.possible | (posterior.lengths == 0 if complement or model.calibration else False)
    prior = np.where(prior_alone, log_odds, prior)

    found = _contenders(model, cells, first, second, count)
    owner, values = (np.concatenate([one[index] for one in found]) for index in (0, 1))
    best = _weightiest(owner, np.where(prior_alone[owner], 0, values), count)
    owner, values = owner[best], values[best] * scale[owner[best]]
    rest = log_odds - prior - np.bincount(owner, values, len(rows))

    ends = offsets_of(np.bincount(owner, minlength=len(rows)))
    after = np.repeat(ends[1:], 2)
    order = np.insert(best + 2, after, np.tile([0, 1], len(rows)))
    values = np.insert(values, after, np.column_stack([prior, np.where(np.isnan(rest), 0, rest)]).ravel())
    columns, features = (
        pa.concat_arrays([pa.array(extra, pa.large_string()), *(one[index] for one in found)])
        .take(order)
        .cast(pa.string())
        for index, extra in ((2, [None, None]), (3, [PRIOR, REST]))
    )
    items = pa.StructArray.from_arrays([columns, features, pa.array(values)], ["column", "feature", "contribution"])
    return pa.ListArray.from_arrays(pa.array(ends + 2 * np.arange(len(ends)), pa.int32()), items)


def _contenders(
    model: Classifier, cells: Sequence[list[Any]], first: Ints, second: Ints, count: int
) -> list[tuple[Any, ...]]:
    """The row, contribution, column and name of features among which are the `count` weightiest of each row.

    Sorting and naming cost far more than a comparison, so each row's running top `count` weeds out the others first.
    """
    largest, found = np.zeros((len(first), count if count <= _MOST_TRACKED else 0)), []
    for (encoder, table), chunks in zip(model.groups, cells, strict=True):
        start = 0
        for chunk in chunks:
            for explained, size in encoder.explained_chunks(chunk):
                rows = slice(start, start := start + size)
                values, features, indptr = table.contributions(explained, first[rows], second[rows])
                kept = np.arange(len(values))
                if largest.size:
                    inputs = indptr.astype(np.int64), np.ascontiguousarray(values, np.float64)
                    kept = kept[: kernels.sparse.find_contenders(*inputs, largest[rows].ravel(), kept)]
                owner = np.repeat(np.arange(rows.start, rows.stop), np.diff(np.searchsorted(kept, indptr)))
                found.append((encoder, chunk, owner, values[kept], features[kept]))
    bar, named = largest[:, 0] if largest.size else np.zeros(len(first)), []
    for encoder, chunk, owner, values, features in found:
        kept = np.flatnonzero(np.abs(values) >= bar[owner])
        named.append((owner[kept], values[kept], *encoder.feature_names_in(chunk, features[kept])))
    return named


def _weightiest(owner: Ints, values: Floats, count: int) -> Ints:
    """The indices of each row's largest values other than 0, by row and then by falling size."""
    with np.errstate(over="ignore"):
        size = np.abs(values).astype(np.float32)
    indices = np.flatnonzero(size > 0)
    keys = owner << 32 | 0x7FFFFFFF - size.view(np.int32)  # a float's bits sort as it does
    order = indices[np.argsort(keys[indices], kind="stable")]
    return order[positions_in_row(offsets_of(np.bincount(owner[order]))) < count]
