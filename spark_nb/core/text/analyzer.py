"""One column's tokens to term ids: stop words, then n-grams. It serves training, scoring and single rows alike."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_nb.core import kernels
from spark_nb.core.arrays import Ints, bytes_of, offsets_of, padded, slices
from spark_nb.core.conversions import to_arrow
from spark_nb.core.spec import Spec
from spark_nb.core.text.stop_words import StopWords
from spark_nb.core.text.tokenizer import Tokens
from spark_nb.core.text.vocabulary import JOINER, Spans, Vocabulary, pair_of

_BYTES_AT_ONCE = 1 << 19


class Terms(NamedTuple):
    """The terms of one order, such as the bigrams, in each of some rows."""

    indptr: Ints
    ids: Ints


class Analyzer:
    """Without `terms` it numbers new terms as they come. With them, each has its index there for an id."""

    def __init__(self, spec: Spec, terms: pa.Array | None = None) -> None:
        self._ngrams, self._learns = spec.ngrams, terms is None
        self._stop_words = [StopWords(spec, ready_made) for ready_made in (False, True) if spec.stop_words]
        self.vocabulary = Vocabulary() if terms is None else _index(terms, spec.ngrams)
        self._size = 0 if terms is None else len(terms)

    def without_stop_words(self, tokens: Tokens) -> Tokens:
        if not self._stop_words:
            return tokens
        kept = ~self._stop_words[tokens.row_offsets is None].find(tokens)
        return Tokens(tokens.spans.take(kept.nonzero()[0]), offsets_of(kept).take(tokens.indptr))

    def analyze(self, tokens: Tokens, unseen: Vocabulary | None = None) -> list[Terms]:
        """The words, then the bigrams, and so on, of tokens that are `without_stop_words`.

        A term that the model lacks has an id past those of its terms. With `unseen`, each such term is added there,
        and that id is the number of the model's terms plus its id in `unseen`.
        """
        spans, indptr, _ = tokens
        ids = words = self.vocabulary.ids(spans, self._learns)
        # Among unseen n-grams, each part must be told apart too, so they are keyed by the ids that are returned.
        returned = word_ids = self._returned(ids, unseen, lambda new, at: new.ids(spans.take(at), add=True))
        orders, word_indptr = [Terms(indptr, returned)], indptr
        for _ in range(1, self._ngrams):
            extend = partial(_pairs, orders[-1].indptr, word_indptr)
            indptr, pairs = extend(ids, words)
            ids = self.vocabulary.integer_ids(pairs, self._learns)
            keys = pairs if unseen is None else extend(returned, word_ids)[1]
            returned = self._returned(ids, unseen, partial(_add_integers, keys))
            orders.append(Terms(indptr, returned))
        return orders

    def _returned(self, ids: Ints, unseen: Vocabulary | None, add: Callable[[Vocabulary, Ints], Ints]) -> Ints:
        if unseen is not None and len(unknown := (ids >= self._size).nonzero()[0]):
            ids = ids.copy()
            ids[unknown] = self._size + add(unseen, unknown)
        return ids


def _index(terms: pa.Array, ngrams: int) -> Vocabulary:
    """Each term has its index for an id. The parts of an n-gram that are no terms themselves get higher ones."""
    data, offsets = bytes_of(terms)
    if ngrams == 1 or not len(joiners := np.flatnonzero(data == ord(JOINER))):
        vocabulary = Vocabulary(len(terms))
        vocabulary.add_strings(terms)
        return vocabulary
    firsts = np.searchsorted(joiners, offsets)
    counts = np.diff(firsts)
    vocabulary = Vocabulary(len(words := np.flatnonzero(counts == 0)))
    vocabulary.add_strings(terms.take(to_arrow(words)))
    vocabulary.spread(words, len(terms))
    for part in slices(offsets, _BYTES_AT_ONCE):
        text = padded(data[(origin := offsets[part.start]) : offsets[part.stop]])
        for order in range(2, ngrams + 1):
            at = part.start + np.flatnonzero(counts[part] == order - 1)
            cuts = (joiners[firsts[at] + k] + side for k in range(order - 1) for side in (0, 1))
            edges = (np.column_stack([offsets[at], *cuts, offsets[at + 1]]) - origin).astype(np.int32)
            prefix, *middle, last = vocabulary.ids(Spans(text, edges.ravel()), add=True).reshape(-1, order).T
            for word in middle:
                prefix = vocabulary.integer_ids(pair_of(prefix, word), add=True)
            vocabulary.assign(at, pair_of(prefix, last))
    return vocabulary


def _pairs(indptr: Ints, word_indptr: Ints, ids: Ints, words: Ints) -> tuple[Ints, Ints]:
    out_indptr, pairs = np.empty_like(indptr), np.empty(len(ids), np.int64)
    kernels.sparse.extend_ngrams(indptr, ids, word_indptr, words, out_indptr, pairs)
    return out_indptr, pairs[: out_indptr[-1]]


def _add_integers(integers: Ints, vocabulary: Vocabulary, at: Ints) -> Ints:
    return vocabulary.integer_ids(integers.take(at), add=True)


def concatenate_rows(parts: list[Terms]) -> Terms:
    """Each row with its terms from all the parts."""
    whole, *others = parts
    for other in others:
        ids = np.empty(len(whole.ids) + len(other.ids), np.int32)
        kernels.sparse.concatenate_rows(*whole, *other, ids)
        whole = Terms(whole.indptr + other.indptr, ids)
    return whole
