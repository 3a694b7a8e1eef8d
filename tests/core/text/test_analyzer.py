"""Term ids, stop words and n-grams, against plain Python."""

import re
from collections import Counter
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spark_nb import InputError
from spark_nb.core.spec import Spec
from spark_nb.core.text import tokenizer
from spark_nb.core.text.analyzer import Analyzer, concatenate_rows
from spark_nb.core.text.subwords import split_subwords
from spark_nb.core.text.vocabulary import JOINER, Spans, Vocabulary
from tests.helpers import fit, learn

TEXTS = st.lists(st.lists(st.sampled_from(["a", "b", "c", "é", "x" * 12, "y" * 40]), max_size=7), min_size=1)


def split(rows):
    return tokenizer.split(pa.array([" ".join(row) for row in rows]))


def ngrams(row, most):
    return [JOINER.join(row[at : at + n]) for n in range(1, most + 1) for at in range(len(row) - n + 1)]


def terms_of(text, **settings):
    """How often training counts each term of one document."""
    counts = learn({"t": [text], "label": [0]}, text=["t"], **settings).stats.statistics["text:t"]
    return dict(zip(counts.terms.to_pylist(), counts.totals.toarray().ravel().tolist(), strict=True))


@given(st.lists(st.text("a\0é", max_size=40) | st.text(), min_size=1, max_size=30))
def test_an_id_spells_its_string_and_no_other(strings):
    vocabulary = Vocabulary()
    ids = vocabulary.ids(Spans.of(pa.array(strings)), add=True)
    assert vocabulary.decode(ids).to_pylist() == strings
    assert vocabulary.size == len(set(strings))
    assert vocabulary.strings.buffers()[2].to_pybytes() == "".join(dict.fromkeys(strings)).encode()
    assert set(vocabulary.ids(Spans.of(pa.array([s + "\U0010fffd" for s in strings])), add=False)) == {vocabulary.size}


def test_long_strings_with_one_hash_keep_their_own_ids():
    def mix(word):
        return (word ^ word >> 29) * 0x9E3779B97F4A7C15 % 2**64

    colliding = [word.to_bytes(8, "little") + (-mix(word) % 2**64).to_bytes(8, "little") for word in range(300)]
    vocabulary, spans = Vocabulary(), Spans.of(pa.array(colliding))
    assert vocabulary.ids(spans, add=True).tolist() == list(range(300))
    assert len(set(vocabulary.integers(np.arange(300)))) == 1
    assert vocabulary.ids(spans, add=False).tolist() == list(range(300))


def test_the_vocabulary_keeps_its_ids_as_it_grows():
    vocabulary, keys = Vocabulary(), np.random.default_rng(0).integers(-30_000, 30_000, 100_000) << 20
    ids = np.concatenate([vocabulary.integer_ids(part, add=True) for part in np.split(keys, 20)])
    assert (vocabulary.integers(ids) == keys).all()
    assert (vocabulary.integer_ids(keys, add=False) == ids).all()
    assert vocabulary.size == len(set(keys))


@given(TEXTS, st.integers(1, 3))
def test_ngrams(rows, most):
    analyzer = Analyzer(Spec(text=["t"], ngrams=most))
    indptr, ids = concatenate_rows(analyzer.analyze(split(rows)))
    terms = analyzer.vocabulary.decode(ids).to_pylist()
    assert [terms[start:stop] for start, stop in pairwise(indptr)] == [ngrams(row, most) for row in rows]


@given(TEXTS, st.integers(1, 3), st.randoms())
def test_a_model_finds_its_terms_and_tells_the_others_apart(rows, most, random):
    terms = [term for row in rows for term in ngrams(row, most)]
    known = [term for term in sorted(set(terms)) if random.random() < 0.5]
    analyzer = Analyzer(Spec(text=["t"], ngrams=most), pa.array(known, pa.large_string()))
    for unseen in (None, Vocabulary()):
        ids = concatenate_rows(analyzer.analyze(split(rows), unseen)).ids
        assert [known[i] if i < len(known) else None for i in ids] == [t if t in known else None for t in terms]
    assert len(set(zip(ids, terms, strict=True))) == len(set(ids)) == len(set(terms))


@pytest.mark.parametrize(
    ("words", "text", "left"),
    [
        (["won't"], "I won, and Won’t or WON'T; won T-shirts", "i won and or won t shirts"),
        (["c++", "#ad"], "c++ c #ad ad c+", "c ad c"),
        (["我们"], "我们 我，们", "我 们"),
        (["English", "prize"], "The english won a prize, didn't they", "english won"),
        (["=french"], "the french", "the"),
    ],
)
def test_a_stop_word_removes_only_itself(words, text, left):
    assert terms_of(text, stop_words=words) == Counter(left.split())


def test_a_phrase_does_not_span_rows():
    counts = learn({"t": ["won'", "t", "won", "'t"], "label": [0, 1] * 2}, text=["t"], stop_words=["won't"])
    assert counts.stats.statistics["text:t"].totals.sum() == 4


def test_an_invisible_character_does_not_cut_a_word():
    assert terms_of("prize pr\xadize pri\u2060ze a\u200bb") == {"prize": 3, "a": 1, "b": 1}


def test_the_first_token_rule_is_as_it_was():
    assert terms_of("the english won pr\xadize", stop_words=["english", "won't"], token_rule=1) == Counter(
        ["the", "pr", "ize"]
    )


def test_a_language_without_a_list_is_refused():
    with pytest.raises(InputError, match="none for german"):
        fit({"t": ["der"], "label": [0]}, text=["t"], stop_words=["German"])


RAW = {"t": ["cheap prize", "win prize", "team lunch", "lunch notes"], "label": ["spam", "spam", "ham", "ham"]}
ARRAYS = RAW | {"t": [text.split() for text in RAW["t"]]}


def test_a_model_of_tokens_refuses_raw_text():
    for rows in ([{"t": "win prize"}], [{"t": "win"}] * 2):
        with pytest.raises(InputError, match="held arrays of tokens in training"):
            fit(ARRAYS, text=["t"]).predict(rows)
    with pytest.raises(InputError, match="raw text on one side"):
        learn(RAW, ARRAYS, text=["t"])


def test_a_model_of_raw_text_refuses_tokens_that_cannot_match():
    assert fit(RAW, text=["t"]).predict_proba([{"t": ["prize", "", "unseen"]}])[0, 1] == pytest.approx(0.75)
    for tokens in (["Prize"], ["win prize"], ["prize!"]):
        with pytest.raises(InputError, match="was raw text in training"):
            fit(RAW, text=["t"]).predict([{"t": tokens}])


@given(st.lists(st.text("abé我🙂", max_size=9) | st.text("a🙂", min_size=62, max_size=70), max_size=9))
def test_subwords(words):
    tokens, vocabulary = split_subwords(Spans.of(pa.array(words, pa.string()))), Vocabulary()
    found = vocabulary.decode(vocabulary.ids(tokens.spans, add=True)).to_pylist()
    assert [found[start:stop] for start, stop in pairwise(tokens.indptr)] == [
        [f"<{word}>"[at : at + n] for at in range(len(word)) for n in (3, 4, 5) if at + n <= len(word) + 2]
        for word in (word[:64] for word in words)
    ]


@given(st.lists(st.none() | st.text(f"aBé 🙂{JOINER}", max_size=9)), st.sampled_from([r"\w+", "[^ ]*", "a(b)?", "."]))
def test_the_tokens_of_a_pattern_are_its_matches(texts, pattern):
    tokens, vocabulary = tokenizer.split_by_pattern(texts, pattern, 2), Vocabulary()
    found = vocabulary.decode(vocabulary.ids(tokens.spans, add=True)).to_pylist()
    assert [found[start:stop] for start, stop in pairwise(tokens.indptr)] == [
        [token.replace(JOINER, "␟") for token in re.findall(pattern, (text or "").lower()) if token] for text in texts
    ]
