"""Character n-grams within words. Each of a word's n subwords receives the word's amount / √n.

So the subwords' counts follow from the words', and need no counting or storing of their own. A word that training never
saw still scores through the subwords that it shares with others.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from spark_nb.core.arrays import Floats, Ints, lengths_of, offsets_of, row_ids
from spark_nb.core.columns.base import TermIds
from spark_nb.core.columns.term_weights import drop_unknown
from spark_nb.core.families.base import SparseRows, empty_scores
from spark_nb.core.families.discrete import EncodedTerms
from spark_nb.core.families.log_table import multiply
from spark_nb.core.matrices import CsrMatrix, csr_matrix
from spark_nb.core.stats.counts import Counts, scatter_add_rows
from spark_nb.core.text.subwords import split_subwords
from spark_nb.core.text.vocabulary import Spans, Vocabulary

_WORDS_AT_ONCE, _SCORES_AT_ONCE = 1 << 15, 1 << 20
_FOLDED_CELLS = 1 << 22


def subword_shares(words: Spans, vocabulary: Vocabulary, add: bool) -> SparseRows:
    """Words × subwords: the share of a word's amount that each receives. Unknown subwords are left out."""
    if len(words.edges) > 2 * _WORDS_AT_ONCE:
        chunks = np.split(words.edges, range(2 * _WORDS_AT_ONCE, len(words.edges), 2 * _WORDS_AT_ONCE))
        return _stacked(subword_shares(words._replace(edges=edges), vocabulary, add) for edges in chunks)
    spans, indptr, _ = split_subwords(words)
    sizes = lengths_of(indptr)
    known = drop_unknown(TermIds(indptr, vocabulary.ids(spans, add), sizes > 0), vocabulary.size)
    return SparseRows((np.maximum(sizes, 1) ** -0.5).repeat(lengths_of(known.indptr)), known.ids, known.indptr)


def count_subwords(words: Counts) -> tuple[Counts, CsrMatrix]:
    """The subwords' counts, and the words' shares."""
    vocabulary, starts = Vocabulary(), range(0, len(words.terms) or 1, _WORDS_AT_ONCE)
    rows = _stacked(subword_shares(Spans.of(words.terms.slice(at, starts.step)), vocabulary, True) for at in starts)
    shares = csr_matrix(rows, shape=(len(words.terms), vocabulary.size))
    terms = vocabulary.decode(np.arange(vocabulary.size))
    return replace(words, terms=terms, matrix=shares.T.tocsr() @ words.matrix), shares


def foldable_words(counts: Counts) -> int:
    """A folded row has about every class, so their number is bounded by what the counts take anyway."""
    return max(_FOLDED_CELLS, counts.matrix.nnz) // len(counts.classes)


def _stacked(parts: Iterable[SparseRows]) -> SparseRows:
    values, features, lengths = zip(
        *((part.values, part.features, lengths_of(part.indptr)) for part in parts), strict=True
    )
    return SparseRows(np.concatenate(values), np.concatenate(features), offsets_of(np.concatenate(lengths)))


class EncodedWords(NamedTuple):
    """A chunk of rows: its known terms, and the distinct words that have to be taken apart."""

    terms: EncodedTerms
    amounts: SparseRows  # rows × those words
    shares: SparseRows  # those words × subwords
    ids: Ints  # each word's index in the table, or else the table's size plus its id in `unseen`
    unseen: Vocabulary


@dataclass(frozen=True)
class SubwordTable:
    of_terms: Any  # a multinomial's or a complement's table
    of_subwords: Any  # the same, and linear in the amounts
    classes: int

    def folded(self, words: Ints, shares: CsrMatrix) -> "SubwordTable":
        """With the subword scores of these terms added to their own weights. They must not be taken apart then."""
        dense = self.of_subwords.weights.sum_once(shares)
        scores = csr_matrix(SparseRows.of_matrix(dense.T, np.arange(self.classes, dtype=np.int32)), shape=dense.shape)
        weights = self.of_terms.weights.plus(scatter_add_rows(scores, words, len(self.of_terms.terms)))
        return replace(self, of_terms=replace(self.of_terms, weights=weights))

    def log_likelihood(self, cells: EncodedWords) -> Floats:
        return self.of_terms.log_likelihood(cells.terms) + self.subword_scores(cells)

    def subword_scores(self, cells: EncodedWords) -> Floats:
        scores = empty_scores(len(cells.terms.present), self.classes)
        scores[:] = 0
        for amounts, _, by_word in self._by_word(cells):
            scores += multiply(amounts, by_word)
        return scores

    def contributions(self, cells: EncodedWords, first: Ints, second: Ints) -> SparseRows:
        """A word's contribution includes that of its subwords."""
        own = self.of_terms.contributions(cells.terms, first, second)
        parts = [(own.values, row_ids(own.indptr), own.features)]
        for (amounts, words, indptr), ids, by_word in self._by_word(cells):
            rows = row_ids(indptr)
            parts.append((amounts * (by_word[words, first[rows]] - by_word[words, second[rows]]), rows, ids[words]))
        values, rows, features = map(np.concatenate, zip(*parts, strict=True))
        summed = csr_matrix((values, (rows, features)), shape=(len(first), features.max(initial=0) + 1))
        return SparseRows(summed.data, summed.indices, summed.indptr)

    def _by_word(self, cells: EncodedWords) -> Iterator[tuple[SparseRows, Ints, Floats]]:
        """For a bounded number of words at a time: their amounts, their ids, and words × classes."""
        step, (_, amounts, shares, ids, _) = max(1, _SCORES_AT_ONCE // self.classes), cells
        for start in range(0, len(ids), step):
            if len(ids) > step:
                amounts, shares = cells.amounts.columns(start, start + step), cells.shares.rows(start, start + step)
            words = ids[start : start + step]
            yield amounts, words, self.of_subwords.log_likelihood(EncodedTerms(shares, words >= 0))
