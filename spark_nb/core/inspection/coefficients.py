"""A one-family model's parameters as dense matrices, in the layout of MLlib's `theta` and `sigma`."""

import numpy as np
import pyarrow as pa

from spark_nb.core import compute as pc
from spark_nb.core.arrays import Floats
from spark_nb.core.families.discrete import amounts, without_gaps
from spark_nb.core.model.classifier import GroupModel, contexts
from spark_nb.core.model.state import ModelState
from spark_nb.core.settings import named
from spark_nb.core.spec import MB
from spark_nb.core.stats.counts import by_term
from spark_nb.core.stats.shards import frequent_first
from spark_nb.errors import InputError


def feature_count(state: ModelState) -> int:
    return sum(part.encoder.width or part.encoder.size for part in state.classifier.groups)


def theta_matrix(state: ModelState) -> Floats:
    """Classes × features: slots in order, terms in sorted order, or columns in sorted order."""
    encoder, table = part = _only_part(state)
    family = encoder.group.family
    if family == "gaussian":
        return _over_all_columns(part, table.mean, np.nan_to_num(table.constants))
    if family == "poisson":
        return table.rate
    if family == "bernoulli":
        weights = table.logs.switch_on.by_term() + table.logs.absent.by_term()
        if table.zeros:
            weights[table.zeros.switch_on.by_term() + table.zeros.absent.by_term() > 0.5] = -np.inf
    else:
        weights = table.weights.by_term()
    if family == "complement":  # the table leaves out −log(N + α), which all classes share
        ((counts, context),) = contexts(state.spec, state.pruned_stats)
        totals = by_term(amounts(without_gaps(frequent_first(counts)), context.term_weight))
        with np.errstate(divide="ignore"):
            weights -= np.log(np.append(totals, 0) + state.spec.smoothing)[:, None]
    elif family != "bernoulli" and table.zeros:
        weights[table.zeros.by_term() > 0.5] = -np.inf
    if not encoder.width:
        return weights[pc.sort_indices(table.terms).to_numpy()].T
    indices = np.full(encoder.width, encoder.size)
    indices[table.terms.cast(pa.int64()).to_numpy()] = np.arange(encoder.size)
    return weights[indices].T


def sigma_matrix(state: ModelState) -> Floats:
    """The variances of a Gaussian model, with 0 for a constant column. Empty for any other."""
    part = _only_part(state)
    gaussian = part.encoder.group.family == "gaussian"
    return _over_all_columns(part, part.table.variance, np.zeros(part.encoder.width)) if gaussian else np.zeros((0, 0))


def _only_part(state: ModelState) -> GroupModel:
    model = state.classifier
    if len(model.groups) > 1:
        raise InputError("theta and sigma describe one family, and this model has several; use the inspect command")
    weighted = model.calibration and model.calibration.weights
    if weighted or model.spec.subwords or model.spec.histogram or model.spec.cross:
        raise InputError(
            "theta and sigma describe textbook Naive Bayes, and this model has fitted weights, subwords or bins; "
            "use the inspect command, or explain"
        )
    if 8 * len(model.classes) * feature_count(state) > state.spec.max_table_mb * MB:
        raise InputError(f"classes × features is too large for a dense matrix; raise {named('max_table_mb')}")
    return model.groups[0]


def _over_all_columns(part: GroupModel, values: Floats, others: Floats) -> Floats:
    matrix = np.tile(others, (len(values), 1))
    matrix[:, part.table.used] = values
    return matrix
