"""Columns of raw text or of ready-made tokens."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from spark_nb.core import compute as pc
from spark_nb.core.arrays import Flags, Ints, bytes_of, is_valid, list_parts, row_ids, slices
from spark_nb.core.columns.base import TermIds
from spark_nb.core.columns.types import is_list
from spark_nb.core.settings import named
from spark_nb.core.spec import MB, Spec
from spark_nb.core.stats.tally import Tally
from spark_nb.core.text import tokenizer
from spark_nb.core.text.analyzer import Analyzer, concatenate_rows
from spark_nb.core.text.canonical import TOKENS
from spark_nb.core.text.tokenizer import Tokens
from spark_nb.core.text.vocabulary import Vocabulary
from spark_nb.errors import InputError

CHUNK_BYTES = 1 << 22  # smaller chunks would stay in the processor's cache, but their fixed costs outweigh that
_LONGEST_SINGLE_ROW = 1 << 16  # characters, which is below any limit on a document
_PRESENT = np.ones(1, bool)


class TextReader:
    width = 0

    def __init__(self, name: str, spec: Spec, terms: pa.Array | None = None, form: str = "") -> None:
        self._name, self._spec, self.form = name, spec, form
        self.analyzer = Analyzer(spec, terms)
        self.vocabulary = self.analyzer.vocabulary
        self._trained = terms is not None and len(terms) > 0
        self._learns = terms is None

    def decode(self, ids: Ints) -> pa.Array:
        return self.vocabulary.decode(ids)

    def read(self, column: pa.Array, tally: Tally) -> Iterator[TermIds]:
        return (self.analyze(*chunk) for chunk in self.tokenize(column, tally))

    def analyze(self, tokens: Tokens, present: Flags) -> TermIds:
        # A document's Euclidean length depends on how often each of its unseen terms occurs.
        unseen = Vocabulary() if self._spec.term_weight == "lognorm" and not self._learns else None
        return TermIds(*concatenate_rows(self.analyzer.analyze(tokens, unseen)), present)

    def tokenize(self, column: pa.Array, tally: Tally) -> Iterator[tuple[Tokens, Flags]]:
        """The tokens of consecutive chunks of rows, and which of those rows are not missing."""
        present, arrays = is_valid(column), is_list(column.type)
        tally.add("missing_cells", self._name, column.null_count)
        if self._learns and arrays:
            self.form = TOKENS
        elif self._trained and present.any():
            check_form(self._name, self.form, column.type)
        for rows, tokens in self._split_arrays(column, tally) if arrays else self._split(column, tally):
            yield self.analyzer.without_stop_words(tokens), present[rows]

    def tokenize_one(self, text: object) -> tuple[Tokens, Flags] | None:
        """As `tokenize`, for one Python string. None for whatever needs the checks that a column gets."""
        if type(text) is not str or len(text) > _LONGEST_SINGLE_ROW or self.form:
            return None
        try:
            data = np.frombuffer(text.encode(), np.uint8)
        except UnicodeEncodeError:
            return None
        if pattern := self._spec.token_pattern:
            tokens = tokenizer.split_by_pattern([text], pattern, self._spec.token_rule)
        else:
            tokens = tokenizer.split_bytes(data, np.array((0, len(data))), self._spec.token_rule)
        return self.analyzer.without_stop_words(tokens), _PRESENT

    def _split(self, column: pa.Array, tally: Tally) -> Iterator[tuple[slice, Tokens]]:
        column, pattern, rule = column.cast(pa.large_binary()), self._spec.token_pattern, self._spec.token_rule
        for rows in self._chunks(bytes_of(column)[1]):
            texts, invalid = tokenizer.repair_utf8(column[rows])
            tally.add("invalid_utf8_rows", self._name, invalid.sum())
            if pattern:
                yield rows, tokenizer.split_by_pattern(texts.to_pylist(), pattern, rule)
            else:
                yield rows, tokenizer.split(texts, rule)

    def _split_arrays(self, column: pa.Array, tally: Tally) -> Iterator[tuple[slice, Tokens]]:
        items, offsets = list_parts(column)
        items, invalid = tokenizer.repair_utf8(items)
        tally.add("missing_cells", self._name, items.null_count)
        if invalid.any():
            tally.add("invalid_utf8_rows", self._name, len(np.unique(row_ids(offsets)[invalid])))
        for rows in self._chunks(bytes_of(items)[1][offsets]):
            bounds = offsets[rows.start : rows.stop + 1]
            chunk = items[bounds[0] : bounds[-1]]
            if self._trained and self.form != TOKENS:
                self._check_could_be_tokens(chunk)
            yield rows, tokenizer.ready_made(chunk, bounds - bounds[0])

    def _check_could_be_tokens(self, items: pa.Array) -> None:
        """A model of raw text holds only what its tokeniser makes, so any other token would be lost as unseen."""
        items, vocabulary = items.filter(pc.not_equal(items, "")).unique(), Vocabulary()
        tokens = tokenizer.split(items, self._spec.token_rule)
        words = pa.LargeListArray.from_arrays(tokens.indptr, vocabulary.decode(vocabulary.ids(tokens.spans, add=True)))
        respelled = pc.binary_join(words, pa.scalar("|", pa.large_string()))
        if len(odd := items.filter(pc.not_equal(respelled, items))):
            raise InputError(
                f"column {self._name!r} was raw text in training, and now holds ready-made tokens such as "
                f"{odd[0].as_py()[:40]!r}, which the model's own cannot match; pass the raw text"
            )

    def _chunks(self, byte_offsets: Ints) -> Iterator[slice]:
        largest, limit = np.diff(byte_offsets).max(initial=0), self._spec.max_document_mb
        if largest > limit * MB:
            raise InputError(
                f"column {self._name!r} holds a document of {largest / MB:.1f} MB, and the limit is {limit}; "
                f"filter it out, or raise {named('max_document_mb')}"
            )
        return slices(byte_offsets, CHUNK_BYTES)


def check_form(name: str, form: str, dtype: pa.DataType) -> None:
    if form == TOKENS and not (is_list(dtype) or pa.types.is_null(dtype)):
        raise InputError(
            f"column {name!r} held arrays of tokens in training, and is now raw text; tokenise it as it was then"
        )
