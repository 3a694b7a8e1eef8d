"""A one-family model's parameters as dense matrices, in the layout of MLlib's `theta` and `sigma`."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_nb.core.arrays import Floats
from spark_nb.core.families.terms import amounts, by_term, without_gaps
from spark_nb.core.knowledge import Knowledge
from spark_nb.core.model import Part, contexts
from spark_nb.core.spec import MB, named
from spark_nb.core.stats.joining import frequent_first
from spark_nb.errors import InputError


def feature_count(knowledge: Knowledge) -> int:
    return sum(part.cells.width or part.cells.size for part in knowledge.model.parts)


def theta(knowledge: Knowledge) -> Floats:
    """Classes × features: slots in order, terms in sorted order, or columns in sorted order."""
    cells, table = part = _only_part(knowledge)
    family = cells.context.group.family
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
        ((counts, context),) = contexts(knowledge.spec, knowledge.kept)
        totals = by_term(amounts(without_gaps(frequent_first(counts)), context.term_weight))
        with np.errstate(divide="ignore"):
            weights -= np.log(np.append(totals, 0) + knowledge.spec.smoothing)[:, None]
    elif family != "bernoulli" and table.zeros:
        weights[table.zeros.by_term() > 0.5] = -np.inf
    if not cells.width:
        return weights[pc.sort_indices(table.terms).to_numpy()].T
    places = np.full(cells.width, cells.size)
    places[table.terms.cast(pa.int64()).to_numpy()] = np.arange(cells.size)
    return weights[places].T


def sigma(knowledge: Knowledge) -> Floats:
    """The variances of a Gaussian model, with 0 for a constant column. Empty for any other."""
    part = _only_part(knowledge)
    gaussian = part.cells.context.group.family == "gaussian"
    return _over_all_columns(part, part.table.variance, np.zeros(part.cells.width)) if gaussian else np.zeros((0, 0))


def _only_part(knowledge: Knowledge) -> Part:
    model = knowledge.model
    if len(model.parts) > 1:
        raise InputError("theta and sigma describe one family, and this model has several; use the inspect command")
    if 8 * len(model.classes) * feature_count(knowledge) > knowledge.spec.max_table_mb * MB:
        raise InputError(f"classes × features is too large for a dense matrix; raise {named('max_table_mb')}")
    return model.parts[0]


def _over_all_columns(part: Part, values: Floats, others: Floats) -> Floats:
    matrix = np.tile(others, (len(values), 1))
    matrix[:, part.table.used] = values
    return matrix
