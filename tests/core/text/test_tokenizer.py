import sys
import unicodedata
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from spark_nb.core.text import tokenizer
from spark_nb.core.text.hash_table import Int64HashTable
from spark_nb.core.text.unicode import attaches
from spark_nb.core.text.vocabulary import JOINER, Spans, Vocabulary, stable_hash
from tests.helpers import plain_tokens

AWKWARD = (
    "aE =<_9\0\n\x1féßİǅﬁ½㈱™ｶﾞー々我あวัำ\u0301\u0323\u0338\u0345\u1100\u1161\u11a8가ㅏ\u0b47\u0b3e🙂\ufe0f\u200d\xa0´"
)


def settled(char):
    """Assigned, and of one category in Python's Unicode version and in the regex module's."""
    category = unicodedata.category(char)
    return category not in ("Cn", "Cs", "Co") and regex.match(rf"\p{{{category}}}", char)


def fast_tokens(texts):
    tokens, vocabulary = tokenizer.split(pa.array(texts, pa.string())), Vocabulary()
    words = vocabulary.decode(vocabulary.ids(tokens.spans)).to_pylist()
    return [words[start:stop] for start, stop in pairwise(tokens.indptr)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don't RE-send it, $5 now_2!", "don t re send it 5 now_2"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("我爱NLP。", "我 爱 nlp"),
        ("re\u0301sume\u0301 ＡＢＣ", "résumé abc"),
        ("Straße STRASSE", "strasse strasse"),
        ("สวัสดี", "ส วั ส ดี"),
        ("a\xa0b—c 🙂🙂d", "a b c 🙂 🙂 d"),
    ],
)
def test_known_tokens(text, expected):
    assert fast_tokens([text]) == [expected.split()]


@settings(max_examples=400)
@given(st.lists(st.none() | st.text(AWKWARD, max_size=40) | st.text(st.characters().filter(settled)), max_size=6))
def test_equals_the_plain_regex(texts):
    assert fast_tokens(texts) == [plain_tokens(text or "") for text in texts]


def test_every_character_equals_the_plain_regex():
    texts = [f"a{char}{char}b" for char in map(chr, range(sys.maxunicode + 1)) if settled(char)]
    assert [text for text, found in zip(texts, fast_tokens(texts), strict=True) if found != plain_tokens(text)] == []


def test_whatever_composes_with_its_predecessor_attaches():
    for char in map(chr, range(0x20000)):
        parts = unicodedata.normalize("NFD", char)
        if len(parts) > 1 and unicodedata.normalize("NFC", parts) == char:
            assert all(map(attaches, parts[1:])), hex(ord(char))


@given(st.lists(st.binary(max_size=12), min_size=1, max_size=5))
def test_invalid_utf8_reads_as_the_replacement_character(cells):
    texts, invalid = tokenizer.repair_utf8(pa.array(cells, pa.binary()).view(pa.string()))
    assert texts.to_pylist() == [cell.decode(errors="replace") for cell in cells]
    assert invalid.tolist() == [cell.decode(errors="replace").encode() != cell for cell in cells]


@given(st.lists(st.text("a\0é", max_size=70) | st.text(), min_size=1, max_size=30))
def test_an_id_spells_its_string_and_no_other(strings):
    vocabulary = Vocabulary()
    ids = vocabulary.ids(Spans.of(pa.array(strings)))
    assert vocabulary.decode(ids).to_pylist() == strings
    assert len(set(ids)) == len(set(strings))
    assert vocabulary.decode(vocabulary.bigrams(ids[:-1], ids[1:])).to_pylist() == list(
        map(JOINER.join, pairwise(strings))
    )
    assert not vocabulary.frozen().ids(Spans.of(pa.array([string + "\U0010fffd" for string in strings]))).any()


def test_the_index_keeps_its_ids_as_it_grows():
    index, keys = Int64HashTable(), np.random.default_rng(0).integers(0, 60_000, 100_000).astype(np.uint64)
    ids = np.concatenate([index.add(part) for part in np.split(keys, 20)])
    assert (index.keys[ids] == keys).all()
    assert (index.find(keys) == ids).all()
    assert index.size == len(set(keys)) + 1


def test_shards_are_even_for_terms_with_a_common_prefix():
    sizes = np.bincount((stable_hash(pa.array([f"customer_number_{i}" for i in range(80_000)])) % 8).astype(int))
    assert sizes.min() > 9_500
