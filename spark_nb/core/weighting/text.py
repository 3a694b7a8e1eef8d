"""The components of text: five tables for each kind of term, which are words, bigrams, trigrams and subwords.

Let n be a term's amount in a class, scaled so that one occurrence is worth about 1; p the class's share of all amounts;
K the number of classes; r = n / (p·K); and R the sum of r over the classes. Less a constant for the term, each table is
0 wherever n is, so memory follows the non-zero counts.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from spark_nb.core.arrays import Floats, offsets_of
from spark_nb.core.families.base import Context, SparseRows, Table
from spark_nb.core.families.discrete import EncodedTerms, TermTable, amounts
from spark_nb.core.families.log_table import SparseLogTable
from spark_nb.core.families.subwords import SubwordTable, count_subwords
from spark_nb.core.kinds.base import Encoder
from spark_nb.core.kinds.text import SubwordEncoder, TextEncoder, term_orders
from spark_nb.core.matrices import CsrMatrix
from spark_nb.core.stats.counts import Counts, by_class, by_term, with_values
from spark_nb.core.stats.moments import ratio
from spark_nb.core.stats.shards import frequent_first
from spark_nb.core.weighting.base import Components

_TABLES: dict[str, Callable[[Floats, Floats], Floats]] = {  # of r and R
    "sharp": lambda r, total: np.log1p(r / 0.03),  # multinomial Naive Bayes, with little smoothing
    "smooth": lambda r, total: np.log1p(r),  # the same, with much
    "flat": lambda r, total: np.log1p(r / 30),  # and with so much that only frequent terms count
    "complement": lambda r, total: np.log((total + 0.3) / (np.maximum(total - r, 0) + 0.3)),
    "share": lambda r, total: r / (total + 1),  # P(class | term), under equal priors
}
SUBWORDS, _ORDERS = "subwords", ("words", "bigrams", "trigrams")


class TextComponents(Components):
    standardised = True

    def __init__(self, statistic: Counts, context: Context) -> None:
        self._counts = counts = frequent_first(statistic)
        self._context, spec = context, context.spec
        self._orders = term_orders(counts.terms, spec)
        self._words = np.flatnonzero(self._orders == 0)
        words = counts.take(self._words)
        n = amounts(words, context.term_weight)
        # Only the words set the scale, so that a fold need not list the longer n-grams that its rows lack.
        self._per_amount = ratio(words.documents.data.sum(), n.data.sum()) * _balance(n)
        self._ratios = self._balanced(amounts(counts, context.term_weight))
        kinds = list(_ORDERS[: spec.ngrams])
        self.encoder: Any = TextEncoder(counts, context, counts.terms)
        if spec.subwords:
            subwords, self._shares = count_subwords(words)
            self._subword_terms = subwords.terms
            worth = self._shares.data.mean() if self._shares.nnz else 1.0  # of one occurrence of a subword
            self._subword_ratios = self._balanced(amounts(subwords, context.term_weight) / worth)
            self.encoder = SubwordEncoder(counts, context, counts.terms, subwords)
            kinds.append(SUBWORDS)
        self.names = [f"{kind}, {table}" for kind in kinds for table in _TABLES]

    def table(self, weights: Floats) -> Table:
        by_kind = weights.reshape(-1, len(_TABLES))
        terms = self._term_table(self._term_values(by_kind))
        if not self._context.spec.subwords:
            return terms
        return self._with_subwords(terms, _weighted_sum(self._subword_ratios, by_kind[-1]))

    def weighted(self, weights: Floats) -> tuple[Encoder, Table]:
        encoder, table = self.encoder, self.table(weights)
        return encoder, encoder.fold(table, self._counts, self._shares) if self._context.spec.subwords else table

    def scores(self, cells: Any) -> Floats:
        """The same as a table for each component would give, with each entry read only by its own kind's tables."""
        spec = self._context.spec
        x, present, _ = cells.terms if spec.subwords else cells
        scores = []
        for order in range(spec.ngrams):
            own = self._orders.take(x.features) == order
            part = EncodedTerms(SparseRows(x.values[own], x.features[own], offsets_of(own)[x.indptr]), present)
            scores += [table.log_likelihood(part) for table in self._single_tables]
        if spec.subwords:
            scores += [table.subword_scores(cells) for table in self._single_subword_tables]
        return np.stack(scores, axis=2)

    @cached_property
    def _single_tables(self) -> list[TermTable]:
        return [self._term_table(_weighted_sum(self._ratios, one)) for one in np.eye(len(_TABLES))]

    @cached_property
    def _single_subword_tables(self) -> list[SubwordTable]:
        values = (_weighted_sum(self._subword_ratios, one) for one in np.eye(len(_TABLES)))
        return [self._with_subwords(self._single_tables[0], own) for own in values]

    def _balanced(self, n: CsrMatrix) -> CsrMatrix:
        return with_values(n, n.data * self._per_amount.take(n.indices))

    def _term_values(self, by_kind: Floats) -> CsrMatrix:
        orders = np.repeat(self._orders, np.diff(self._ratios.indptr))
        return _weighted_sum(self._ratios, (weights.take(orders) for weights in by_kind.T))

    def _term_table(self, values: CsrMatrix) -> TermTable:
        return TermTable(self._counts.terms, SparseLogTable(np.zeros(values.shape[1]), values))

    def _with_subwords(self, terms: TermTable, values: CsrMatrix) -> SubwordTable:
        return SubwordTable(terms, replace(self._term_table(values), terms=self._subword_terms), values.shape[1])


def _balance(n: CsrMatrix) -> Floats:
    """1 / (p·K), where K counts the classes that have any amount."""
    totals = by_class(n)
    return ratio(np.full(len(totals), totals.sum()), totals * np.count_nonzero(totals))


def _weighted_sum(r: CsrMatrix, weights: Iterable[Any]) -> CsrMatrix:
    """A table's weight is one number, or one for each cell."""
    totals, values = np.repeat(by_term(r), np.diff(r.indptr)), np.zeros(r.nnz)
    for table, weight in zip(_TABLES.values(), weights, strict=True):
        if np.any(weight):
            values += weight * table(r.data, totals)
    return with_values(r, values)
