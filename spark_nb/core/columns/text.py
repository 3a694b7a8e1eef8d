"""Columns of raw text or of ready-made tokens."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_nb.core.arrays import Ints, bytes_of, is_valid, list_parts, offsets_of, row_ids, slices
from spark_nb.core.columns.base import TermIds
from spark_nb.core.columns.types import is_list
from spark_nb.core.settings import named
from spark_nb.core.spec import MB, Spec
from spark_nb.core.stats.tally import Tally
from spark_nb.core.text import tokenizer
from spark_nb.core.text.canonical import TOKENS
from spark_nb.core.text.tokenizer import Tokens
from spark_nb.core.text.unicode import normalise, spaced
from spark_nb.core.text.vocabulary import JOINER, Spans, Vocabulary
from spark_nb.errors import InputError

_CHUNK_BYTES = 1 << 20  # in training. Scoring takes twice as much, so that more occurrences share a row of the table
_FIXED_AT_ONCE = 1 << 14


class TextReader:
    width, form = 0, ""

    def __init__(self, name: str, spec: Spec) -> None:
        self._name, self._spec = name, spec
        self._vocabulary = Vocabulary()
        self._fixed = False
        self._stop_ids_in_text, self._stop_ids_in_arrays = (
            self._vocabulary.ids(Spans.of(pa.array(stops, pa.large_string())))
            for stops in (stop_tokens(spec), spec.stop_words)
        )

    @property
    def size(self) -> int:
        return self._vocabulary.index.size

    def decode(self, ids: Ints) -> pa.Array:
        return self._vocabulary.decode(ids)

    def freeze(self, terms: pa.Array) -> Ints:
        ids = np.empty(len(terms), np.int32)
        for part in slices(np.arange(len(terms) + 1), _FIXED_AT_ONCE):
            ids[part] = self._register(terms[part])
        self._fixed = True
        return ids

    def read(self, column: pa.Array, tally: Tally) -> Iterator[TermIds]:
        present = is_valid(column)
        tally.add("missing_cells", self._name, column.null_count)
        arrays = is_list(column.type)
        self.form = TOKENS if arrays else self.form
        for rows, tokens in self._split_arrays(column, tally) if arrays else self._split(column, tally):
            vocabulary = self._reading_lexicon()
            terms = TermIds(tokens.indptr, vocabulary.ids(tokens.spans), present[rows])
            if self._spec.stop_words:
                stops = self._stop_ids_in_arrays if arrays else self._stop_ids_in_text
                terms = terms.filter(~np.isin(terms.ids, stops))
            yield _with_bigrams(terms, vocabulary) if self._spec.ngrams == 2 else terms

    def _reading_lexicon(self) -> Vocabulary:
        if not self._fixed:
            return self._vocabulary
        # A document's Euclidean length depends on how often each of its unseen terms occurs.
        return self._vocabulary.overlaid() if self._spec.term_weight == "lognorm" else self._vocabulary.frozen()

    def _split(self, column: pa.Array, tally: Tally) -> Iterator[tuple[slice, Tokens]]:
        column = column.cast(pa.large_binary())
        pattern = self._spec.token_pattern
        for rows in self._chunks(bytes_of(column)[1]):
            texts, invalid = tokenizer.repair_utf8(column[rows])
            tally.add("invalid_utf8_rows", self._name, invalid.sum())
            yield rows, tokenizer.split_by_pattern(texts, pattern) if pattern else tokenizer.split(texts)

    def _split_arrays(self, column: pa.Array, tally: Tally) -> Iterator[tuple[slice, Tokens]]:
        items, offsets = list_parts(column)
        items, invalid = tokenizer.repair_utf8(items)
        tally.add("missing_cells", self._name, items.null_count)
        if invalid.any():
            tally.add("invalid_utf8_rows", self._name, len(np.unique(row_ids(offsets)[invalid])))
        for rows in self._chunks(bytes_of(items)[1][offsets]):
            bounds = offsets[rows.start : rows.stop + 1]
            yield rows, tokenizer.ready_made(items[bounds[0] : bounds[-1]], bounds - bounds[0])

    def _chunks(self, byte_offsets: Ints) -> Iterator[slice]:
        largest, limit = np.diff(byte_offsets).max(initial=0), self._spec.max_document_mb
        if largest > limit * MB:
            raise InputError(
                f"column {self._name!r} holds a document of {largest / MB:.1f} MB, and the limit is {limit}; "
                f"filter it out, or raise {named('max_document_mb')}"
            )
        return slices(byte_offsets, _CHUNK_BYTES * (1 + self._fixed))

    def _register(self, terms: pa.Array) -> Ints:
        if self._spec.ngrams == 1:
            return self._vocabulary.ids(Spans.of(terms))
        halves, offsets = list_parts(pc.split_pattern(terms, JOINER))
        half_ids = self._vocabulary.ids(Spans.of(halves))
        ids, pairs = half_ids[offsets[:-1]], np.flatnonzero(np.diff(offsets) == 2)
        ids[pairs] = self._vocabulary.bigrams(ids[pairs], half_ids[offsets[pairs] + 1])
        return ids


def stop_tokens(spec: Spec) -> list[str]:
    """The stop words as they come out of raw text."""
    if spec.token_pattern:
        return [normalise(word) for word in spec.stop_words]
    return [token for word in spec.stop_words for token in spaced(word).split()]


def _with_bigrams(terms: TermIds, vocabulary: Vocabulary) -> TermIds:
    """Each token, followed by the pair that it starts. The last token of a row starts none."""
    lengths = np.diff(terms.indptr)
    starts_pair = np.ones(len(terms.ids), bool)
    starts_pair[terms.indptr[1:][lengths > 0] - 1] = False
    first = np.flatnonzero(starts_pair)
    ids = np.repeat(terms.ids, 1 + starts_pair)
    ids[first + np.arange(1, len(first) + 1)] = vocabulary.bigrams(terms.ids[first], terms.ids[first + 1])
    return TermIds(offsets_of(2 * lengths - (lengths > 0)), ids, terms.present)
