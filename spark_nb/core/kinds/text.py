"""Columns of text or of tokens. `modelType` chooses their family."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_nb.core.arrays import Ints, row_ids
from spark_nb.core.columns.base import TermIds
from spark_nb.core.columns.term_weights import lognorm
from spark_nb.core.columns.text import TextReader, check_form
from spark_nb.core.columns.types import is_list, is_string
from spark_nb.core.families import FAMILIES
from spark_nb.core.families.base import Context
from spark_nb.core.families.discrete import EncodedTerms, TermSampler
from spark_nb.core.kinds.base import Accumulator, Columns, Draw, Encoder
from spark_nb.core.kinds.terms import TermAccumulator, TermEncoder, TermKind, in_term_order
from spark_nb.core.setting_types import COLUMNS
from spark_nb.core.settings import Role, Setting
from spark_nb.core.spec import FeatureGroup, Spec
from spark_nb.core.stats import Counts, Tally
from spark_nb.core.text.canonical import TOKENS
from spark_nb.core.text.stop_words import listed_words
from spark_nb.core.text.vocabulary import JOINER


class TextKind(TermKind):
    name, takes, unseen_event, prunable = "text", "strings or arrays of strings", "unseen_terms", True
    setting = Setting((), "textCols", COLUMNS, Role.FEATURES, "columns of text, or of token arrays")

    def accepts(self, dtype: pa.DataType) -> bool:
        item = dtype.value_type if is_list(dtype) else dtype
        return is_string(item) or pa.types.is_null(item)

    def groups(self, spec: Spec) -> list[FeatureGroup]:
        return [FeatureGroup(f"text:{name}", self, spec.model_type, (name,)) for name in spec.text]

    def is_sharded(self, group: FeatureGroup) -> bool:
        return True

    def check(self, spec: Spec) -> None:
        listed_words(spec)

    def reader(self, context: Context, encoder: TermEncoder | None = None) -> TextReader:
        known = (encoder.terms, encoder.form) if encoder else ()
        return TextReader(context.group.columns[0], context.spec, *known)

    def encoder(self, counts: Counts, context: Context, terms: pa.Array) -> Encoder:
        return TextEncoder(counts, context, terms)

    def accumulator(self, context: Context, first_scan: Counts | None) -> Accumulator:
        if first_scan:  # tfidf weighs each document by the vocabulary that the first scan found
            encoder = TextEncoder(first_scan, context, first_scan.terms)
            return TermAccumulator(_KnownTerms(encoder), context)
        return TermAccumulator(self.reader(context), context, lognorm if context.term_weight == "lognorm" else None)

    def sampler(self, statistic: Counts, context: Context) -> Draw:
        """Longer n-grams are left out, as they follow from the words."""
        is_ngram = pc.match_substring(statistic.terms, JOINER).to_numpy(zero_copy_only=False)
        words = in_term_order(statistic.take(np.flatnonzero(~is_ngram)))
        family = context.group.family
        return partial(_draw, FAMILIES[family].sampler(words, context), family == "bernoulli")


class TextEncoder(TermEncoder):
    def check_types(self, dtypes: Sequence[pa.DataType]) -> None:
        if self.size:
            check_form(self.group.columns[0], self.form, dtypes[0])

    def encode_row(self, values: Sequence[Any]) -> EncodedTerms | None:
        tokenized = self.reader.tokenize_one(values[0])
        return tokenized and self.weigh(self.reader.analyze(*tokenized))

    def term_names(self, terms: pa.Array) -> pa.Array:
        return pc.replace_substring(terms, JOINER, " ") if self.context.spec.ngrams > 1 else terms


class _KnownTerms:
    """Reads a column as the weighted terms of an encoder."""

    width = 0

    def __init__(self, encoder: TextEncoder) -> None:
        self._encoder, self.form, self.vocabulary = encoder, encoder.form, encoder.reader.vocabulary

    def read(self, column: pa.Array, tally: Tally) -> Iterator[TermIds]:
        for (amounts, ids, indptr), present, _ in self._encoder.encode([column], tally):
            yield TermIds(indptr, ids, present, amounts)

    def decode(self, ids: Ints) -> pa.Array:
        return self._encoder.terms.take(ids)


def _draw(sampler: TermSampler, once: bool, classes: Ints, random: np.random.Generator) -> Columns:
    _, features, indptr = sampler.draw(classes, random)
    terms = np.maximum(features, ~features)
    if once:
        firsts = np.sort(np.unique(row_ids(indptr) << 32 | terms, return_index=True)[1])
        indptr, terms = np.searchsorted(firsts, indptr), terms[firsts]
    tokens = pa.ListArray.from_arrays(pa.array(indptr, pa.int32()), sampler.terms.take(terms).cast(pa.string()))
    return [tokens if sampler.form == TOKENS else pc.binary_join(tokens, " ")]
