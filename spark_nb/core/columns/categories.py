"""Columns of categories. A category is its value as text, so 7, 7.0 and "7" are one category."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_nb.core.arrays import Flags, Ints, offsets_of
from spark_nb.core.columns.base import TermIds
from spark_nb.core.columns.types import is_string
from spark_nb.core.spec import Spec
from spark_nb.core.stats.tally import Tally
from spark_nb.core.text.canonical import DATE, TYPED, canonicalize
from spark_nb.core.text.tokenizer import repair_utf8
from spark_nb.core.text.vocabulary import Spans, Vocabulary
from spark_nb.errors import InputError


def categories(column: pa.Array) -> tuple[pa.Array, Ints, Flags]:
    """Texts for the distinct values, each row's place among them (-1 if missing), and which were repaired."""
    if pa.types.is_null(column.type):
        column = column.cast(pa.string())
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_finite(column), column, None)
    encoded = column if pa.types.is_dictionary(column.type) else column.dictionary_encode()
    codes = (encoded.indices.fill_null(-1) if encoded.null_count else encoded.indices).to_numpy()
    texts, invalid = repair_utf8(_as_text(encoded.dictionary))
    return texts, codes, invalid


def _as_text(values: pa.Array) -> pa.Array:
    dtype = values.type
    if dtype in (pa.string(), pa.large_string()):
        return values
    if dtype in (pa.binary(), pa.large_binary()):  # not text, so distinct bytes must stay distinct
        return pa.array([raw.decode(errors="backslashreplace") for raw in values.to_pylist()], pa.string())
    if pa.types.is_timestamp(dtype):  # the instant in UTC, whatever the session's time zone
        return canonicalize(values.cast(pa.timestamp("us"), safe=False).cast(pa.string()))
    if pa.types.is_decimal(dtype):
        plain = (format(value, "f") for value in values.to_pylist())
        return pa.array([text.rstrip("0").rstrip(".") if "." in text else text for text in plain], pa.string())
    if pa.types.is_floating(dtype):
        numbers = values.to_numpy()
        is_whole = (numbers == np.floor(numbers)) & (np.abs(numbers) < 2.0**63)
        integers = pa.array(np.where(is_whole, numbers, 0).astype(np.int64))
        return pc.if_else(is_whole, integers.cast(pa.string()), values.cast(pa.string()))
    return values.cast(pa.string())


class CategoryReader:
    width, form = 0, ""

    def __init__(self, name: str, spec: Spec) -> None:
        self._name = name
        self._terms: pa.Array | None = None
        self._vocabulary = self._reading = Vocabulary()

    @property
    def size(self) -> int:
        return self._vocabulary.index.size

    def decode(self, ids: Ints) -> pa.Array:
        return self._vocabulary.decode(ids)

    def freeze(self, terms: pa.Array) -> Ints:
        self._reading, self._terms = self._vocabulary.frozen(), terms
        return self._vocabulary.ids(Spans.of(terms))

    def read(self, column: pa.Array, tally: Tally) -> Iterator[TermIds]:
        texts, codes, invalid = categories(column)
        if len(texts) and (form := "" if is_string(column.type) else TYPED) != self.form:
            if self._terms is None:
                self.form = form
            else:
                texts = self._in_model_spelling(texts, self._terms)
        present = codes >= 0
        if present.all():
            rows: Ints = np.arange(len(codes) + 1)
        else:
            rows, codes = offsets_of(present), codes[present]
        tally.add("missing_cells", self._name, len(column) - len(codes))
        tally.add("invalid_utf8_rows", self._name, invalid.any() and invalid[codes].sum())
        yield TermIds(rows, self._reading.ids(Spans.of(texts)).take(codes), present)

    def _in_model_spelling(self, texts: pa.Array, terms: pa.Array) -> pa.Array:
        """One of training and scoring had typed values, and the other has them as text."""
        if self.form != TYPED:
            alike = terms.take(pc.index_in(texts, canonicalize(terms)))
            return pc.if_else(pc.is_in(texts, terms), texts, pc.coalesce(alike, texts))
        texts = canonicalize(texts)
        dates = len(terms) and pc.match_substring_regex(terms[:1], DATE)[0].as_py()
        if dates and len(others := texts.filter(pc.invert(pc.match_substring_regex(texts, DATE + "|^$")))):
            raise InputError(
                f"column {self._name!r} held dates in training, and now holds {others[0].as_py()!r}; "
                "write dates as 2026-01-31"
            )
        return texts
