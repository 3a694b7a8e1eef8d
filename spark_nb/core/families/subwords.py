"""Character n-grams within words. Each of a word's n subwords receives the word's amount / √n.

So the subwords' counts follow from the words', and need no counting or storing of their own. A word that training never
saw still scores through the subwords that it shares with others.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_nb.core.arrays import Floats, Ints, row_ids
from spark_nb.core.families.base import SparseRows, Table
from spark_nb.core.families.discrete import EncodedTerms
from spark_nb.core.matrices import CsrMatrix, csr_matrix, vstack
from spark_nb.core.stats.counts import Counts, pad_csr
from spark_nb.core.text.subwords import split_subwords
from spark_nb.core.text.vocabulary import Vocabulary

_LONGEST_WORD = 64  # characters. The rest of a longer one gives no subwords
_WORDS_AT_ONCE, _SCORES_AT_ONCE = 1 << 15, 1 << 20


def subword_shares(words: pa.Array, vocabulary: Vocabulary, add: bool) -> CsrMatrix:
    """Words × subwords: the share of a word's amount that each receives. Unknown subwords are left out."""
    parts = [csr_matrix((0, 0))]
    for start in range(0, len(words), _WORDS_AT_ONCE):
        tokens = split_subwords(pc.utf8_slice_codeunits(words[start : start + _WORDS_AT_ONCE], 0, _LONGEST_WORD))
        ids, sizes = vocabulary.ids(tokens.spans, add), np.diff(tokens.indptr)
        known = np.flatnonzero(ids < vocabulary.size)
        entries = np.repeat(sizes, sizes)[known] ** -0.5, ids[known], np.searchsorted(known, tokens.indptr)
        parts.append(csr_matrix(entries, shape=(len(sizes), vocabulary.size)))
    if len(parts) == 2:
        return parts[1]
    return vstack([pad_csr(part, part.shape[0], vocabulary.size) for part in parts])


def count_subwords(words: Counts) -> tuple[Counts, CsrMatrix]:
    """The subwords' counts, and the words' shares."""
    vocabulary = Vocabulary()
    shares = subword_shares(words.terms, vocabulary, add=True)
    terms = vocabulary.decode(np.arange(vocabulary.size))
    return replace(words, terms=terms, matrix=shares.T.tocsr() @ words.matrix), shares


class EncodedWords(NamedTuple):
    """A chunk of rows: its known terms, and the distinct words that have to be taken apart."""

    terms: EncodedTerms
    amounts: CsrMatrix  # rows × those words
    shares: CsrMatrix  # those words × subwords
    words: pa.Array
    ids: Ints  # each word's index in the table, or one past all of those if it is unknown


@dataclass(frozen=True)
class SubwordTable:
    of_terms: Table
    of_subwords: Table  # it must be linear in the amounts
    classes: int

    def log_likelihood(self, cells: EncodedWords) -> Floats:
        return self.of_terms.log_likelihood(cells.terms) + self.subword_scores(cells)

    def subword_scores(self, cells: EncodedWords) -> Floats:
        scores = np.zeros((cells.amounts.shape[0], self.classes))
        for amounts, _, by_word in self._by_word(cells):
            scores += amounts @ by_word
        return scores

    def contributions(self, cells: EncodedWords, first: Ints, second: Ints) -> SparseRows:
        """A word's contribution includes that of its subwords."""
        own = self.of_terms.contributions(cells.terms, first, second)
        parts = [(own.values, row_ids(own.indptr), own.features)]
        for amounts, ids, by_word in self._by_word(cells):
            rows, words = row_ids(amounts.indptr), amounts.indices
            parts.append(
                (amounts.data * (by_word[words, first[rows]] - by_word[words, second[rows]]), rows, ids[words])
            )
        values, rows, features = map(np.concatenate, zip(*parts, strict=True))
        summed = csr_matrix((values, (rows, features)), shape=(len(first), features.max(initial=0) + 1))
        return SparseRows(summed.data, summed.indices, summed.indptr)

    def _by_word(self, cells: EncodedWords) -> Iterator[tuple[CsrMatrix, Ints, Floats]]:
        """For a bounded number of words at a time: their amounts, their ids, and words × classes."""
        step, count = max(1, _SCORES_AT_ONCE // self.classes), len(cells.ids)
        for start in range(0, count, step):
            words = slice(start, start + step)
            amounts, shares = (
                (cells.amounts, cells.shares) if count <= step else (cells.amounts[:, words], cells.shares[words])
            )
            x = SparseRows(shares.data, shares.indices.astype(np.int32), shares.indptr.astype(np.int64))
            yield (
                amounts,
                cells.ids[words],
                self.of_subwords.log_likelihood(EncodedTerms(x, np.ones(shares.shape[0], bool))),
            )
