"""Columns of text or of tokens. `modelType` chooses their family."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa

from spark_nb.core import compute as pc
from spark_nb.core.arrays import Flags, Ints, lengths_of, offsets_of, row_ids
from spark_nb.core.columns.base import TermIds
from spark_nb.core.columns.term_weights import drop_unknown, lognorm, merge_repeats
from spark_nb.core.columns.text import TextReader
from spark_nb.core.columns.types import is_list, is_string
from spark_nb.core.conversions import to_arrow, to_numpy
from spark_nb.core.families import FAMILIES
from spark_nb.core.families.base import Context, SparseRows, Table
from spark_nb.core.families.discrete import EncodedTerms, TermSampler
from spark_nb.core.families.subwords import EncodedWords, SubwordTable, count_subwords, foldable_words, subword_shares
from spark_nb.core.kinds.base import Accumulator, Columns, Draw, Encoder
from spark_nb.core.kinds.terms import TermAccumulator, TermEncoder, TermKind, in_term_order
from spark_nb.core.matrices import CsrMatrix
from spark_nb.core.setting_types import COLUMNS
from spark_nb.core.settings import Role, Setting, named
from spark_nb.core.spec import FeatureGroup, Spec
from spark_nb.core.stats import Counts, Tally
from spark_nb.core.stats.shards import frequent_first
from spark_nb.core.text.analyzer import concatenate_rows
from spark_nb.core.text.canonical import TOKENS
from spark_nb.core.text.stop_words import listed_words
from spark_nb.core.text.tokenizer import Tokens
from spark_nb.core.text.vocabulary import JOINER, Vocabulary
from spark_nb.errors import InputError

_LEAST_SMOOTHING = 1e-9


class TextKind(TermKind):
    name, takes, unseen_event, prunable = "text", "strings or arrays of strings", "unseen_terms", True
    large_cells = True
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
        for name, value in (("model_type", "bernoulli"), ("term_weight", "tfidf")):
            if spec.subwords and getattr(spec, name) == value:
                raise InputError(f"{named('subwords')} cannot be derived under {named(name)} {value}; drop one of them")

    def build(self, statistic: Counts, context: Context) -> tuple[Encoder, Table]:
        if not context.spec.subwords:
            return super().build(statistic, context)
        counts = frequent_first(statistic)
        subwords, shares = count_subwords(counts.take(np.flatnonzero(self.always_needed(counts, context.spec))))
        # Its table has to be linear in the amounts, and so can never rule a class out.
        smoothed = context.spec.replace(smoothing=context.spec.smoothing or _LEAST_SMOOTHING)
        tables = self.table(counts, context), self.table(subwords, Context(smoothed, context.group))
        encoder = SubwordEncoder(counts, context, counts.terms, subwords)
        return encoder, encoder.fold(SubwordTable(*tables, len(counts.classes)), counts, shares)

    def always_needed(self, counts: Counts, spec: Spec) -> Flags:
        """The words, from all of which the subwords' counts follow."""
        return term_orders(counts.terms, spec) == 0 if spec.subwords else super().always_needed(counts, spec)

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
        words = in_term_order(statistic.take(np.flatnonzero(term_orders(statistic.terms, context.spec) == 0)))
        family = context.group.family
        return partial(_draw, FAMILIES[family].sampler(words, context), family == "bernoulli")


class TextEncoder(TermEncoder):
    def encode_row(self, values: Sequence[Any]) -> EncodedTerms | None:
        tokenized = self.reader.tokenize_one(values[0])
        return tokenized and self.weigh(self.reader.analyze(*tokenized))

    def term_names(self, terms: pa.Array) -> pa.Array:
        return pc.replace_substring(terms, JOINER, " ") if self.context.spec.ngrams > 1 else terms


class SubwordEncoder(TextEncoder):
    """Beside the known terms, it lists the words whose subwords have to be looked up."""

    def __init__(self, counts: Counts, context: Context, terms: pa.Array, subwords: Counts) -> None:
        super().__init__(counts, context, terms)
        self._subwords, self.derived_bytes = subwords.terms, subwords.table_bytes
        self._take_apart = np.append(term_orders(terms, context.spec) == 0, True)  # the last is for the unknown words

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_subword_index"}

    @cached_property
    def _subword_index(self) -> Vocabulary:
        vocabulary = Vocabulary(len(self._subwords))
        vocabulary.add_strings(self._subwords)
        return vocabulary

    def fold(self, table: SubwordTable, counts: Counts, shares: CsrMatrix) -> SubwordTable:
        """The only table for this encoder from now on. The frequent words' own rows hold their subwords' scores."""
        if self.context.few_rows:
            return table
        words = np.flatnonzero(term_orders(self.terms, self.context.spec) == 0)[: foldable_words(counts)]
        self._take_apart[words] = False
        return table.folded(words, shares[: len(words)])

    def encode(self, columns: Columns, tally: Tally) -> Iterator[Any]:
        return (self._encode(tokens, present, tally) for tokens, present in self.reader.tokenize(columns[0], tally))

    def encode_row(self, values: Sequence[Any]) -> Any:
        tokenized = self.reader.tokenize_one(values[0])
        return tokenized and self._encode(tokenized[0], tokenized[1], Tally())

    def known_feature_count(self, cells: Any) -> Ints:
        """An unknown word counts if any of its subwords is known."""
        recognised = (cells.ids >= self.size) & (lengths_of(cells.shares.indptr) > 0)
        words = lengths_of(offsets_of(recognised.take(cells.amounts.features)).take(cells.amounts.indptr))
        return super().known_feature_count(cells.terms) + words

    def distinct(self, cells: Any) -> Any:
        return cells._replace(terms=super().distinct(cells.terms))

    def feature_names_in(self, cells: Any, features: Ints) -> tuple[pa.Array, pa.Array]:
        """A feature past the table's terms is an unknown word of this chunk."""
        unknown = features >= self.size
        columns = pa.repeat(pa.scalar(self.group.columns[0], pa.large_string()), len(features))
        known = self.term_names(self.terms.take(pa.array(features, mask=unknown)))
        words = cells.unseen.decode(features[unknown] - self.size)
        return columns, pc.coalesce(known, words.take(pa.array(unknown.cumsum() - 1, mask=~unknown)))

    def is_new(self, name: str) -> bool:
        return all(pc.index(self.terms, term).as_py() < 0 for term in {name, name.replace(" ", JOINER)})

    def _encode(self, tokens: Tokens, present: Flags, tally: Tally) -> EncodedWords:
        (name,), unseen, weight = self.group.columns, Vocabulary(), self.context.term_weight
        orders = self.reader.analyzer.analyze(tokens, unseen)
        terms = TermIds(*concatenate_rows(orders), present)
        tally.add("terms_read", name, len(terms.ids))
        tally.add("unseen_terms", name, np.count_nonzero(terms.ids >= self.size))
        if weight != "count":
            terms = lognorm(terms) if weight == "lognorm" else merge_repeats(terms)._replace(values=None)
        known, word_ids = drop_unknown(terms, self.size), orders[0].ids
        wanted = self._take_apart.take(word_ids, mode="clip").nonzero()[0]
        distinct = Vocabulary(len(wanted) // 4)
        numbers = distinct.integer_ids(word_ids.take(wanted).astype(np.int64), add=True)
        occurrences = np.empty(distinct.size, np.int64)
        occurrences[numbers] = wanted  # any one of a word's will do
        numbered = distinct.integer_ids(terms.ids.astype(np.int64), add=False)
        words = drop_unknown(TermIds(terms.indptr, numbered, present, terms.values), distinct.size)
        return EncodedWords(
            EncodedTerms(SparseRows(known.amounts, known.ids, known.indptr), present),
            SparseRows(words.amounts, words.ids, words.indptr),
            subword_shares(tokens.spans.take(occurrences), self._subword_index, add=False),
            word_ids.take(occurrences),
            unseen,
        )


def term_orders(terms: pa.Array, spec: Spec) -> Ints:
    """0 for a word, 1 for a bigram and 2 for a trigram."""
    if spec.ngrams == 1:
        return np.zeros(len(terms), np.int8)
    return np.minimum(to_numpy(pc.count_substring(terms, JOINER)), spec.ngrams - 1).astype(np.int8)


class _KnownTerms:
    """Reads a column as the weighted terms of an encoder."""

    width = 0

    def __init__(self, encoder: TextEncoder) -> None:
        self._encoder, self.form, self.vocabulary = encoder, encoder.form, encoder.reader.vocabulary

    def read(self, column: pa.Array, tally: Tally) -> Iterator[TermIds]:
        for (amounts, ids, indptr), present, _ in self._encoder.encode([column], tally):
            yield TermIds(indptr, ids, present, amounts)

    def decode(self, ids: Ints) -> pa.Array:
        return self._encoder.terms.take(to_arrow(ids))


def _draw(sampler: TermSampler, once: bool, classes: Ints, random: "np.random.Generator") -> Columns:
    _, features, indptr = sampler.draw(classes, random)
    terms = np.maximum(features, ~features)
    if once:
        firsts = np.sort(np.unique(row_ids(indptr) << 32 | terms, return_index=True)[1])
        indptr, terms = np.searchsorted(firsts, indptr), terms[firsts]
    tokens = pa.ListArray.from_arrays(pa.array(indptr, pa.int32()), sampler.terms.take(terms).cast(pa.string()))
    return [tokens if sampler.form == TOKENS else pc.binary_join(tokens, " ")]
