"""Reads one row of plain Python values, for which Arrow's fixed costs would be most of the time.

Only the way to the cells differs from a batch's. Weighting, tables and posterior are the same code.
"""

import math
import re
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from spark_nb.core.columns.base import TermIds
from spark_nb.core.columns.text import stop_tokens
from spark_nb.core.families.encoder import FeatureEncoder
from spark_nb.core.model.classifier import Classifier
from spark_nb.core.model.posterior import Posterior
from spark_nb.core.text.canonical import TYPED
from spark_nb.core.text.unicode import spaced
from spark_nb.core.text.vocabulary import JOINER

_ASCII_WORDS = re.compile(r"\w+", re.ASCII).findall
_MOST_CHARACTERS = 5_000
_MOST_TERMS = 2_000_000  # a dict of more would take too long to build
_THERE, _MISSING = np.ones(1, bool), np.zeros(1, bool)
Read = Callable[[Mapping[str, Any]], Any]


class _NotPlain(Exception):
    """The row needs the conversions and checks of the general way."""


class SingleRowScorer:
    def __init__(self, model: Classifier) -> None:
        self._model = model
        self._readers = [_reader(part.encoder) for part in model.groups]

    def posterior(self, row: Mapping[str, Any]) -> Posterior | None:
        try:
            return self._model.posterior([(read(row),) for read in self._readers], 1)
        except (_NotPlain, KeyError):
            return None


def _reader(cells: FeatureEncoder) -> Read:
    spec, group, *_ = cells.context
    if group.kind == "number":
        least = 0 if group.family == "poisson" else -math.inf
        return lambda row: np.array([[_number(row[name], least)] for name in group.columns])
    if group.kind == "vector" or spec.token_pattern or cells.terms is None or cells.size > _MOST_TERMS:
        return _refuse
    indices = dict(zip(cells.terms.to_pylist(), range(cells.size), strict=True))
    name, stops, unseen = group.columns[0], set(stop_tokens(spec)), cells.size

    def read(row: Mapping[str, Any]) -> Any:
        value = row[name]
        if value is None:
            terms = []
        elif group.kind == "text":
            terms = _terms(value, stops, spec.ngrams)
        elif type(value) is (int if cells.form == TYPED else str):
            terms = [str(value)]
        else:
            raise _NotPlain
        if cells.context.term_weight == "lognorm":
            others = {term: unseen + index for index, term in enumerate(terms)}
            ids = [indices.get(term, others[term]) for term in terms]
        else:
            ids = [indices.get(term, unseen) for term in terms]
        return cells.weighted(
            TermIds(np.array((0, len(ids))), np.array(ids, np.int32), _MISSING if value is None else _THERE)
        )

    return read


def _terms(text: Any, stops: set[str], ngrams: int) -> list[str]:
    if type(text) is not str or len(text) > _MOST_CHARACTERS:
        raise _NotPlain
    tokens = _ASCII_WORDS(text.lower()) if text.isascii() else spaced(text).split()
    if stops:
        tokens = [token for token in tokens if token not in stops]
    return [*tokens, *map(JOINER.join, pairwise(tokens))] if ngrams == 2 else tokens


def _number(value: Any, least: float) -> float:
    if value is None:
        return math.nan
    if type(value) not in (int, float) or value < least:
        raise _NotPlain
    return float(value) if math.isfinite(value) else math.nan


def _refuse(row: Mapping[str, Any]) -> Any:
    raise _NotPlain
