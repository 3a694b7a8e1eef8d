"""Why a row got its class: the log-odds over the runner-up, taken apart into a sum."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from spark_nb.core.arrays import Floats, Ints, offsets_of, positions_in_row, row_ids
from spark_nb.core.model.classifier import Classifier, GroupModel
from spark_nb.core.model.posterior import Posterior
from spark_nb.core.stats import Tally

PRIOR, REST = "(prior)", "(rest)"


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

    found = [_leaders(part, own, first, second, count) for part, own in zip(model.groups, cells, strict=True)]
    owner, values = (np.concatenate([one[index] for one in found]) for index in (0, 1))
    best = _weightiest(owner, values * ~prior_alone[owner], count)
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


def _leaders(part: GroupModel, chunks: list[Any], first: Ints, second: Ints, count: int) -> tuple[Any, ...]:
    """The weightiest features that one part has for each row: the row, contribution, column and name."""
    start, found = 0, []
    for cells in chunks:
        here = slice(start, start + len(part.encoder.known_feature_count(cells)))
        entries = part.table.contributions(part.encoder.distinct(cells), first[here], second[here])
        owner = row_ids(entries.indptr)
        best = _weightiest(owner, entries.values, count)
        names = part.encoder.feature_names_in(cells, entries.features[best])
        found.append((owner[best] + start, entries.values[best], *names))
        start = here.stop
    owners, values, columns, features = zip(*found, strict=True)
    return np.concatenate(owners), np.concatenate(values), pa.concat_arrays(columns), pa.concat_arrays(features)


def _weightiest(owner: Ints, values: Floats, count: int) -> Ints:
    """The places of each row's largest values other than 0, by row and then by falling size."""
    with np.errstate(over="ignore"):
        size = np.abs(values).astype(np.float32)
    indices = np.flatnonzero(size > 0)
    keys = owner << 32 | 0x7FFFFFFF - size.view(np.int32)  # a float's bits sort as it does
    order = indices[np.argsort(keys[indices])]
    return order[positions_in_row(offsets_of(np.bincount(owner[order]))) < count]
