"""Columns of categories. A category is its value as text, so 7, 7.0, "7" and "7.0" are one category."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from spark_nb.core import compute as pc
from spark_nb.core.arrays import Flags, Ints, is_valid, offsets_of
from spark_nb.core.columns.base import TermIds
from spark_nb.core.columns.types import is_string
from spark_nb.core.conversions import to_arrow, to_numpy
from spark_nb.core.stats.tally import Tally
from spark_nb.core.text.canonical import DATE, TYPED, canonicalize, loosen, spell_doubles, unify
from spark_nb.core.text.tokenizer import repair_utf8
from spark_nb.core.text.vocabulary import Spans, Vocabulary
from spark_nb.errors import InputError


def categories(column: pa.Array) -> tuple[pa.Array, Ints, Flags]:
    """Texts for the distinct values, each row's index among them (-1 if missing), and which were repaired."""
    if pa.types.is_null(column.type):
        column = column.cast(pa.string())
    if pa.types.is_floating(column.type):
        column = to_arrow(numbers := to_numpy(column), null=~np.isfinite(numbers))
    encoded = column if pa.types.is_dictionary(column.type) else column.dictionary_encode()
    codes = to_numpy(encoded.indices, null=-1)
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
    return spell_doubles(values) if pa.types.is_floating(dtype) else values.cast(pa.string())


class LooseIndex:
    """Finds, for a value that is not among the known ones, the single known one that it may be a spelling of."""

    def __init__(self, known: pa.Array, typed: bool) -> None:
        """`typed` says that the known values, or those to be found, came from a column that is not text."""
        self._typed, self._spellings = typed, Vocabulary()
        ids = self._spellings.add_strings(loosen(known, typed))
        self._indices = np.full(self._spellings.size + 1, len(known), np.int32)
        alone = np.flatnonzero(np.bincount(ids)[ids] == 1)
        self._indices[ids[alone]] = alone

    def find(self, texts: pa.Array) -> Ints:
        """The index of each, or the number of known values."""
        return self._indices.take(self._spellings.ids(Spans.of(loosen(texts, self._typed)), add=False))


class CategoryReader:
    width = 0

    def __init__(self, name: str, terms: pa.Array | None = None, form: str = "") -> None:
        self._name, self._terms, self.form = name, terms, form
        self.vocabulary = Vocabulary()
        self._loose: dict[bool, LooseIndex] = {}
        if terms is not None:
            self.vocabulary.add_strings(terms)

    def decode(self, ids: Ints) -> pa.Array:
        return self.vocabulary.decode(ids)

    def read(self, column: pa.Array, tally: Tally) -> Iterator[TermIds]:
        if column.type in (pa.string(), pa.large_string()):
            present, (texts, invalid) = is_valid(column), repair_utf8(column.drop_null())
            ids = self._ids(texts, typed=False)
        else:  # each distinct value is made text once
            texts, codes, invalid = categories(column)
            present = codes >= 0
            ids, invalid = self._ids(texts, not is_string(column.type))[codes[present]], invalid[codes[present]]
        tally.add("missing_cells", self._name, len(column) - len(ids))
        tally.add("invalid_utf8_rows", self._name, np.count_nonzero(invalid))
        yield TermIds(np.arange(len(ids) + 1) if len(ids) == len(column) else offsets_of(present), ids, present)

    def _ids(self, texts: pa.Array, typed: bool) -> Ints:
        ids = self.vocabulary.ids(Spans.of(texts), add=self._terms is None)
        if self._terms is None:
            self.form = TYPED if typed and len(texts) else self.form
        elif len(unknown := np.flatnonzero(ids == len(self._terms))):
            distinct = texts.take(to_arrow(unknown)).dictionary_encode()
            ids[unknown] = self._respelled_ids(distinct.dictionary, self._terms, typed).take(to_numpy(distinct.indices))
        return ids

    def _respelled_ids(self, texts: pa.Array, terms: pa.Array, typed: bool) -> Ints:
        if self.form == TYPED and not typed:
            self._check_dates(canonicalize(pc.utf8_trim_whitespace(texts)), terms)
        if (typed := typed or self.form == TYPED) not in self._loose:
            self._loose[typed] = LooseIndex(terms, typed)
        ids = self.vocabulary.ids(Spans.of(unify(texts)), add=False)
        return np.where(ids < len(terms), ids, self._loose[typed].find(texts))

    def _check_dates(self, texts: pa.Array, terms: pa.Array) -> None:
        dates = len(terms) and pc.match_substring_regex(terms[:1], DATE)[0].as_py()
        if dates and len(others := texts.filter(pc.invert(pc.match_substring_regex(texts, DATE + "|^$")))):
            raise InputError(
                f"column {self._name!r} held dates in training, and now holds {others[0].as_py()!r}; "
                "write dates as 2026-01-31"
            )
